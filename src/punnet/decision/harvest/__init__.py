"""Whether to harvest or skip a fruit, after the RGHD paper."""
