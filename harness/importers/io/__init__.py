"""Input and answer files, and Kattis packages, as cases of program checks."""
