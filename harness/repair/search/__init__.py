"""Searches for an input on which a candidate and the case's repair differ."""
