"""The types and conventions that every other layer shares."""
