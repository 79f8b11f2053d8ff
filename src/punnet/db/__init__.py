"""The SQLite store and the photo store."""
