"""Numbers that describe how a fruit looks."""
