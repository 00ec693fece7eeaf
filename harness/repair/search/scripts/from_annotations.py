"""Draws arguments for a function from its annotations, with Hypothesis's `from_type`.

It runs as a step beside the reference, and so has a namespace of its own.
"""

import inspect
import string
import typing
from collections.abc import Callable
from typing import Any

import hypothesis
from hypothesis import strategies as st

# Hypothesis's own numbers and texts are mostly extreme, and few functions are meant for those.
_INTEGERS = st.one_of(st.integers(0, 9), st.integers(-20, 120), st.integers(-2000, 2000))
_ALPHABETS = ("ab", "aeb AEB", string.digits, string.ascii_letters + string.digits + " .,-_")
st.register_type_strategy(int, _INTEGERS)
st.register_type_strategy(float, st.builds(lambda a, b: a / b, _INTEGERS, st.sampled_from((1, 8))))
st.register_type_strategy(str, st.one_of([st.text(each, max_size=12) for each in _ALPHABETS]))
_ANY_SCALAR = st.one_of(_INTEGERS, st.from_type(float), st.from_type(str), st.none())
_BARE = {list: list[int], tuple: tuple[int, ...], set: set[int], dict: dict[str, int]}


def _is_vague(hint: Any) -> bool:
    if hint in (Any, object, inspect.Parameter.empty) or isinstance(hint, typing.TypeVar):
        return True
    parts = typing.get_args(hint)
    return any(map(_is_vague, parts)) if parts else (typing.get_origin(hint) or hint) in _BARE


def _strategy(hint: Any, examples: list[Any]) -> st.SearchStrategy[Any] | None:
    """Where the annotation says too little, use the values that the checks give."""
    if not _is_vague(hint):
        try:
            strategy: st.SearchStrategy[Any] = st.from_type(hint)
            strategy.validate()
            return strategy
        except Exception:
            pass
    bare = _BARE.get(typing.get_origin(hint) or hint)
    if bare and not any(examples):
        simple: st.SearchStrategy[Any] = st.from_type(bare)
        return simple | (st.lists(_ANY_SCALAR) if bare == _BARE[list] else st.nothing())
    return st.sampled_from(examples) if examples else None


def _hint(parameter: inspect.Parameter, function: Callable[..., Any]) -> Any:
    """One at a time, as some may name what is imported only for a type checker."""
    if not isinstance(parameter.annotation, str):
        return parameter.annotation
    try:
        return eval(parameter.annotation, vars(typing) | inspect.unwrap(function).__globals__)
    except Exception:
        return Any


def _harness_draw(function: Any, examples: list[Any], seed: int, count: int) -> list[Any]:
    """Return pairs of positional and keyword arguments."""
    signature, required, optional = inspect.signature(function), {}, {}
    given = [signature.bind_partial(*args, **kwargs).arguments for args, kwargs in examples]
    for name, each in signature.parameters.items():
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            continue
        strategy = _strategy(_hint(each, function), [g[name] for g in given if name in g])
        if each.default is each.empty:
            if strategy is None:
                return []
            required[name] = strategy
        elif strategy is not None and each.kind is not each.POSITIONAL_ONLY:
            optional[name] = strategy
    drawn = {}

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(st.fixed_dictionaries(required, optional=optional))
    def take(values: dict[str, Any]) -> None:
        bound = signature.bind_partial()
        bound.arguments.update(values)
        drawn[repr(values)] = bound.args, bound.kwargs

    take()
    return list(drawn.values())
