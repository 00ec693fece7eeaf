"""Lists the public surface of the installed harness, one fact a line.

To record a release, run this file with the Python of that release's environment.
"""

import dataclasses
import enum
import inspect

import click

import harness
from harness.cli import harness as main_command


def commands(command=main_command, name="harness"):
    """Every command and group, with the words that call it."""
    yield name, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for each in command.list_commands(context):
            yield from commands(command.get_command(context, each), f"{name} {each}")


def _signature(name, function):
    parameters = inspect.signature(function).parameters.values()
    required = [each.name for each in parameters if each.default is each.empty]
    yield f"{name} requires ({', '.join(required)})"
    for position, each in enumerate(parameters):
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            default = "" if each.default is each.empty else f"={each.default!r}"
            yield f"{name} takes {each.name}{default}"
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{name} takes {each.name} at position {position}"


def _class(name, cls):
    if issubclass(cls, enum.Enum):
        yield from (f"{name}.{each.name} = {each.value!r}" for each in cls)
    if dataclasses.is_dataclass(cls):
        yield from (
            f"{name}.{each.name}" for each in dataclasses.fields(cls) if each.name[0] != "_"
        )
    elif inspect.isfunction(cls.__init__) and not issubclass(cls, enum.Enum):
        yield from _signature(name, cls.__init__)
    for base in cls.__mro__:
        if base.__name__ in harness.__all__ and base is not cls:
            yield f"{name} is a {base.__name__}"
        for attribute, value in vars(base).items() if base.__module__.startswith("harness") else ():
            if attribute[0] != "_" or attribute in ("__enter__", "__iter__", "__bool__"):
                yield f"{name}.{attribute}"
                if inspect.isfunction(value):
                    yield from _signature(f"{name}.{attribute}", value)


def _flags(name, command):
    yield name
    for each in command.params:
        if isinstance(each, click.Option):
            value = "" if each.is_flag else " VALUE..." if each.multiple else " VALUE"
            yield from (f"{name} {flag}{value}" for flag in each.opts + each.secondary_opts)
        for choice in getattr(each.type, "choices", ()):
            label = f" {each.opts[0]}" if isinstance(each, click.Option) else ""
            yield f"{name}{label} {choice}"


def surface():
    for name in harness.__all__:
        yield name
        value = getattr(harness, name)
        if inspect.isclass(value):
            yield from _class(name, value)
        elif callable(value):
            yield from _signature(name, value)
    for name, command in commands():
        yield from _flags(name, command)


if __name__ == "__main__":
    print(*sorted(set(surface())), sep="\n")
