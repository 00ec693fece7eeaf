"""The process of a stage's script that loads a source and calls it."""

import contextlib
import json
import os
import random
import signal
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from harness.values.codec import ValueLimitError, class_name, decode, encode


def serve() -> None:
    """Read a job from standard input, and write a line for each load and each call."""
    job = json.load(sys.stdin)
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    _limit_memory(job["limits"]["memory_mb"] << 20)
    steps = _steps(job["sources"], job["groups"])
    while True:
        if hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_PROF, job["limits"]["cpu_seconds"])
        reply = next(steps, None)
        sys.stdout.flush()
        if reply is None:
            os._exit(0)
        print(json.dumps(reply), file=replies, flush=True)


def _limit_memory(allowance: int) -> None:
    """Only on Linux, where the space that is already taken can be read."""
    with contextlib.suppress(ImportError, OSError, ValueError), open("/proc/self/statm") as sizes:
        import resource

        limit = int(sizes.read().split()[0]) * resource.getpagesize() + allowance
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def _steps(sources: list[list[str]], groups: list[list[Any]]) -> Iterator[dict[str, Any]]:
    for calls in groups:
        module = sys.modules["solution"] = ModuleType("solution")
        module.__file__ = sources[-1][0]
        random.seed(0)
        try:
            for name, text in sources:
                exec(compile(text, name, "exec", dont_inherit=True), vars(module))
        except BaseException as error:
            yield _raised(error) | {"classes": []}
            continue
        yield {}
        for call in calls:
            yield _answer(vars(module), call)


def _answer(namespace: dict[str, Any], call: dict[str, Any]) -> dict[str, Any]:
    function = namespace.get(call["function"])
    if not callable(function):
        return {"outcome": "error", "error": f"no function named `{call['function']}` is defined"}
    try:
        kwargs = {name: decode(value) for name, value in call.get("kwargs", {}).items()}
        value = function(*map(decode, call["args"]), **kwargs)
        return {"actual": encode(value, call.get("compare", {}).get("any_sequence", False))}
    except ValueLimitError as error:
        return {"outcome": "error", "error": f"the returned value {error}"}
    except BaseException as error:
        return _raised(error)


def _raised(error: BaseException) -> dict[str, Any]:
    error.__traceback__ = None
    if isinstance(error, MemoryError):
        return {"outcome": "memory", "error": "needed more memory than the limit"}
    summary = type(error).__name__
    with contextlib.suppress(BaseException):
        summary = ": ".join(filter(None, (summary, str(error))))
    classes = list(map(class_name, type(error).__mro__))
    return {"outcome": "error", "error": summary, "classes": classes}
