"""Counts by site, row and date over all runs, and the pages that a grower reads."""
