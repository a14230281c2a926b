"""The `egsel` command. Each subcommand has a module, which is imported only when it runs."""

import importlib
import sys
from typing import Any

import click

from ..errors import EgselError, UsageError

_COMMANDS = """
    select verify check explain diff discover compare extract export rules targets reference
""".split()


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EgselError as error:
            click.echo(f"egsel: {error}", err=True)
            sys.exit(2 if isinstance(error, UsageError) else 1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="egsel")
def main() -> None:
    """Select machine instructions for LLVM IR on an e-graph."""
