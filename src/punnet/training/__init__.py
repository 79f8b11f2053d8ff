"""Snapshot in, model and report out."""
