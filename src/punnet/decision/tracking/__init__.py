"""Follows fruit from view to view of a moving camera, so that each is counted once."""
