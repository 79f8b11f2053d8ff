"""Storing, finding, showing and outlining photos."""
