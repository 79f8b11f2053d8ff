"""Outside formats, to and from core types."""
