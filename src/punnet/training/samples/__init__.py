"""Photos and labels turned into training pictures."""
