"""Training DEIM-CMFNet."""
