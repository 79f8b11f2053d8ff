"""Pure rules on arrays."""
