"""Runs a case's checks on a source, and turns what came back into outcomes."""
