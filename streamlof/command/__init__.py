"""The `streamlof` command."""

import gc
from importlib import import_module
from typing import Any

import click

from streamlof.compiled import CompilerDisabled
from streamlof.events.secrets import Secrets
from streamlof.sources import InputError
from streamlof.storage import StateError
from streamlof.text import printable

COMMANDS = ["demo", "replay", "monitor", "status", "feedback"]
YOUNG_OBJECTS = 200_000  # from which the garbage collector looks at them


class Commands(click.Group):
    """Imports only the command that runs, and turns what a user can mend into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(printable(cause)) from error
        except InputError as error:  # it may quote the input
            raise click.ClickException(printable(Secrets().text(str(error)))) from error
        except (CompilerDisabled, StateError) as error:
            raise click.ClickException(printable(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="streamlof")
def main() -> None:
    """Find anomalies in event streams."""
    # Events come in blocks of many small objects, and hardly any of them in a cycle.
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
