"""Measures a case's checks by the wrong programs that they let through."""
