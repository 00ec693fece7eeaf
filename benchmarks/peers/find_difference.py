"""Asks CrossHair or Hypothesis's ghostwriter for a difference. It runs in the sandbox."""

import contextlib
import copy
import importlib
import itertools
import os
import signal
import sys
import time
from pathlib import Path

SECONDS_PER_CALL = 0.1
serial = itertools.count()


class Stop(BaseException):
    """Ends a search, with whether it found a difference."""


def modules(*texts):
    sys.path.insert(0, os.getcwd())
    for text in texts:
        name = f"version_{next(serial)}"
        Path(f"{name}.py").write_text(text)
        importlib.invalidate_caches()
        yield importlib.import_module(name)


def with_crosshair(function, right, wrong, seconds):
    import crosshair.core_and_libs  # noqa: F401 - this registers its models of the built-ins
    from crosshair.diff_behavior import diff_behavior
    from crosshair.fnutil import FunctionInfo
    from crosshair.options import DEFAULT_OPTIONS

    pair = [FunctionInfo.from_module(each, function) for each in modules(right, wrong)]
    options = DEFAULT_OPTIONS.overlay(
        per_condition_timeout=seconds, max_uninteresting_iterations=sys.maxsize
    )
    found = diff_behavior(*pair, options)
    return any(not isinstance(each, str) and not each.result1.error for each in found)


def limited(function, args, kwargs):
    def interrupt(*_):
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_PER_CALL)
    try:
        return function(*copy.deepcopy(args), **copy.deepcopy(kwargs))
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def with_ghostwriter(function, right, wrong, seconds):
    """Runs the strategies that it writes. Its own test would also fail where the repair raises."""
    import hypothesis
    from hypothesis import strategies as st
    from hypothesis.extra import ghostwriter

    pair = list(modules(right, wrong))
    good, bad = (getattr(each, function) for each in pair)
    test = ghostwriter.equivalent(good, bad)
    deadline = time.process_time() + seconds

    def compare(*args, **kwargs):
        if time.process_time() > deadline:
            raise Stop(False)
        try:
            expected = limited(good, args, kwargs)
        except Exception:
            return
        with contextlib.suppress(Exception):
            actual = limited(bad, args, kwargs)
            if actual == expected or repr(actual) == repr(expected):
                return
        raise Stop(True)

    setattr(pair[0], function, compare)
    setattr(pair[1], function, lambda *args, **kwargs: None)
    checks = list(hypothesis.HealthCheck)
    hypothesis.settings.register_profile(
        "long", max_examples=10**9, deadline=None, derandomize=True, suppress_health_check=checks
    )
    hypothesis.settings.load_profile("long")
    # It sometimes writes the name of an internal class, which it does not import.
    names = {"ListStrategy": lambda items, **_: st.lists(items)}
    exec(test, names)
    try:
        next(value for name, value in names.items() if name.startswith("test_"))()
    except Stop as stop:
        return stop.args[0]
    except hypothesis.errors.Unsatisfiable:
        pass
    return False
