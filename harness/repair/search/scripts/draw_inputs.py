"""Runs after a case's `contract.py`, in its namespace, and draws from its `inputs` strategy."""


def _harness_draw(function: str, seed: int, count: int) -> list[object]:
    """Draw up to `count` different tuples of arguments. The same seed gives the same ones."""
    import hypothesis.strategies

    strategy = globals()["inputs"](function)
    if strategy is None:
        return []
    if not isinstance(strategy, hypothesis.strategies.SearchStrategy):
        raise TypeError(f"it returned a {type(strategy).__name__}, not a Hypothesis strategy")

    drawn: dict[str, object] = {}

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        report_multiple_bugs=False,
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def take(arguments: object) -> None:
        if function == "__main__":
            texts = arguments if isinstance(arguments, tuple) and arguments else (arguments,)
            if not all(isinstance(each, str) for each in texts):
                raise TypeError("a program needs its input as text, or a tuple of that and `argv`")
            arguments = texts
        if not isinstance(arguments, tuple):
            kind = type(arguments).__name__
            raise TypeError(f"it drew a {kind}, not a tuple of arguments; use `st.tuples(...)`")
        drawn[repr(arguments)] = arguments

    take()
    return list(drawn.values())
