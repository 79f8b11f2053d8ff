"""The torch networks and their export."""
