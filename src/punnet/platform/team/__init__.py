"""Accounts, agreement and pace."""
