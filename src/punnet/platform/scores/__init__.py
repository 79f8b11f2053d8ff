"""Scoring outside photos, and reading past runs."""
