"""The `egsel` command. Each subcommand has a module, which is imported only when it runs."""

import atexit
import gc
import importlib
import os
import sys
import traceback
from pathlib import Path
from typing import Any

import click

from ..errors import EgselError, UsageError, describe_fault

_COMMANDS = """
    select cc c++ verify check explain diff discover generalise compare extract export
    rules targets reference
""".split()


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = "cc" if cmd_name == "c++" else cmd_name
        command: click.Command = importlib.import_module(f"{__name__}.{module}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EgselError as error:
            message, status = str(error), 2 if isinstance(error, UsageError) else 1
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except SystemExit as error:
            if _is_from_a_command(error):
                raise
            message, status = f"a plug-in called exit({error.code!r})", 1
        except OSError as error:
            message, status = f"{error.filename or 'cannot write'}: {error.strerror or error}", 1
        except Exception as error:
            if os.environ.get("EGSEL_TRACEBACK"):
                raise
            message, status = describe_fault(error), 1
        click.echo(f"egsel: {message}", err=True)
        sys.exit(status)


def _is_from_a_command(error: SystemExit) -> bool:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return Path(frame.filename).parent == Path(__file__).parent


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="egsel")
def main() -> None:
    """Select machine instructions for LLVM IR on an e-graph."""
    gc.set_threshold(100_000)  # Loading a target makes many objects, and no garbage.
    atexit.register(gc.freeze)  # The last collection would only delay the exit.
