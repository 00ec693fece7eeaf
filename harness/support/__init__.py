"""Plumbing that every layer may use: files, JSON Lines, parsing source, and sharing out work."""
