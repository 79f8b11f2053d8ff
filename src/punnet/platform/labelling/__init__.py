"""Edits, handing out work, the editor's and the grid's pages, and history."""
