"""Other tools' shapes, as boxes and masks."""
