"""The results folder: its files, their format, and reuse of earlier results."""
