"""Reads a class's files, folders and zips, and works out which file is whose."""
