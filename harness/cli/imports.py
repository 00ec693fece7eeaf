from harness.cli.lazy import LazyGroup

command = LazyGroup(
    "import",
    help="Turn files of another format into cases.",
    sections={
        "Commands": {
            "page": ("import_page", "Failure Map pages saved as text, or a stage's script."),
            "tests": ("import_tests", "unittest, pytest and doctest files."),
            "io": ("import_io", "Input and answer files, or Kattis packages."),
            "problems": (
                "import_problems",
                "A benchmark's records, such as HumanEval's or MBPP's.",
            ),
            "humaneval": ("import_problems", "Another name for `problems`."),
        }
    },
)
