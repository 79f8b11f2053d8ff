"""`Project`, the public API, and its workflows."""
