"""Imports Failure Map pages, and the scripts on them, as cases.

A page has stages (the failure, an unsuccessful fix, the repair), each with a script and a table.
`files.py` and `text.py` read it, `dissect.py` splits each script into implementation and checks,
`running.py` runs it for the checks' values, and `convert.py` builds the case and verifies it.
"""
