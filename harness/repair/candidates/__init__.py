"""Turns a file, a folder, a patch or a git revision into the source that is judged."""
