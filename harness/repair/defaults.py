"""What the command line shows as defaults, apart from the code that takes long to import."""

DEFAULT_TRIES = 2000
