"""Judges a change to a whole project, by running the project's own tests with and without it.

Start at `judge.py`. It compares `Snapshot`s, which `project.py` reads from git, a patch or a
folder. `layout.py` says which of their files are tests. `suite.py` runs pytest on a copy, with the
`scripts/`, and gives the `SuiteRun` of `outcomes.py`.
"""
