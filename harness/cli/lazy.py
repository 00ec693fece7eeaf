"""A command group that can list its commands without importing them."""

import gc
import importlib
from collections.abc import Mapping
from typing import Any

import click

from harness.errors import did_you_mean

# Fixtures and replies make many small objects but no cycles, so collect garbage less often.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


class LazyGroup(click.Group):
    """`modules` maps a command's name to its module in this package and one line of help."""

    def __init__(self, *args: Any, modules: Mapping[str, tuple[str, str]], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._modules = modules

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
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
            gc.enable()
        return module.command  # type: ignore[no-any-return]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in self._modules.items()])
