"""Fruit, tables and HTML, as a viewer may see them."""
