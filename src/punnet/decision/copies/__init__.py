"""Which photos show the same scene."""
