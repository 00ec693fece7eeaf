"""The names in a results folder. Later releases must still open it."""

MARKER = ".harness-grade.json"
EARLIER = ".earlier.jsonl"
WRITTEN = ".written.jsonl"
SET_ASIDE = "set-aside.jsonl"
RESULTS = "results.jsonl"
SUMMARY = "summary.json"
GRADEBOOK = "gradebook.csv"
OVERVIEW = "overview.html"
FEEDBACK = "feedback"
STAFF = "staff"
GRADESCOPE = "gradescope"
OUTPUTS = (RESULTS, SET_ASIDE, SUMMARY, GRADEBOOK, OVERVIEW, FEEDBACK, STAFF, GRADESCOPE)


def feedback_file(student: str) -> str:
    return f"{FEEDBACK}/{student}.md"


def feedback_page(student: str) -> str:
    return f"{FEEDBACK}/{student}.html"


def staff_page(student: str) -> str:
    return f"{STAFF}/{student}.html"


def gradescope_file(student: str) -> str:
    return f"{GRADESCOPE}/{student}/results.json"
