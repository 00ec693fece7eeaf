"""Runs after a case's `contract.py`, in its namespace, and draws from its `inputs` strategy."""


def _harness_draw(function: str, seed: int, count: int, failing: list[str]) -> list[object]:
    """Draw `count` inputs, each with its repr.

    With `failing`, the reprs of ever smaller inputs that are known to fail, return instead what
    Hypothesis would try in place of the last. A seed always leads the same way, so each call
    takes its shrinking a step further, without the code under test ever being in this process.
    """
    import contextlib

    import hypothesis.strategies

    strategy = globals()["inputs"](function)
    if strategy is None:
        return []
    if not isinstance(strategy, hypothesis.strategies.SearchStrategy):
        raise TypeError(f"it returned a {type(strategy).__name__}, not a Hypothesis strategy")

    class Fails(Exception):
        pass

    drawn: dict[str, object] = {}
    reached = not failing

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, *[hypothesis.Phase.shrink] * bool(failing)],
        suppress_health_check=list(hypothesis.HealthCheck),
        report_multiple_bugs=False,
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def take(arguments: object) -> None:
        nonlocal reached
        if not isinstance(arguments, tuple):
            kind = type(arguments).__name__
            raise TypeError(f"it drew a {kind}, not a tuple of arguments; use `st.tuples(...)`")
        name = repr(arguments)
        if name in failing:
            reached = reached or name == failing[-1]
            raise Fails
        if reached:
            drawn[name] = arguments

    with contextlib.suppress(Fails):
        take()
    return list(drawn.items())
