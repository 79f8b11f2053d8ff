"""The demo project and its generated scenes."""
