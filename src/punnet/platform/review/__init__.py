"""The review queue, its causes and its evidence."""
