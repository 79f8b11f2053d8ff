"""The JSON and picture routes that the pages call."""
