"""A command group that can list its commands without importing them."""

import gc
import importlib
from collections.abc import Mapping
from typing import Any

import click

from harness.errors import did_you_mean

# By a command's name: its module in this package, and one line of help.
Commands = Mapping[str, tuple[str, str]]
# Fixtures and replies make many small objects but no cycles, so old objects are seldom searched.
# Young ones are searched while the processor's cache still holds them.
_OBJECTS_BETWEEN_COLLECTIONS = 2000
_YOUNG_COLLECTIONS_BETWEEN_OLD = 1000


class LazyGroup(click.Group):
    """`sections` are the headings of the help, each with its commands."""

    def __init__(self, *args: Any, sections: Mapping[str, Commands], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._sections = sections
        self._modules = {name: each for part in sections.values() for name, each in part.items()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in self._modules:
            ctx.fail(f"No such command {cmd_name!r}. {did_you_mean(cmd_name, self._modules)}")
        # Imported objects live until exit, so keeping the collector off them saves time.
        gc.disable()
        try:
            module = importlib.import_module(f"harness.cli.{self._modules[cmd_name][0]}")
        finally:
            gc.freeze()
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, _YOUNG_COLLECTIONS_BETWEEN_OLD)
            gc.enable()
        return module.command  # type: ignore[no-any-return]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self._modules))
        for heading, commands in self._sections.items():
            rows = [(name.ljust(width), text) for name, (_, text) in commands.items()]
            with formatter.section(heading):
                formatter.write_dl(rows)
