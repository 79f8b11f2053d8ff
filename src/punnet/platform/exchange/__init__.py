"""Imports, exports and uploads."""
