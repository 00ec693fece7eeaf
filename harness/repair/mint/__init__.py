"""Makes new verified cases from a case's repair, by putting one fault into it for each.

Start at `minter.py`. `pool.py` gathers the checks to choose from. `faults.py` runs the audit's
mutants on them, and pairs each failure with an unsuccessful fix. `variants.py` deals the checks
out, and `prose.py` describes what the new case was seen to do, with the help of `places.py`.
"""
