from checks_support import judged  # noqa: F401
