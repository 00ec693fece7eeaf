"""Reads model samples, and finds the code in a chat reply."""
