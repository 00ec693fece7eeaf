"""The records of published benchmarks as cases. `shapes.py` lists those that are known."""

from harness.importers.problems.importing import case_from_record

__all__ = ["case_from_record"]
