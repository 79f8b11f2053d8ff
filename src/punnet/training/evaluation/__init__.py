"""Measuring models and the gate against labels."""
