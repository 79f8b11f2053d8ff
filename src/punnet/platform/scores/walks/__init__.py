"""Walks along a row, as videos or as folders of overlapping frames."""
