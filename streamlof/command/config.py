"""`--config FILE`: options from TOML, which the command line overrides."""

import difflib
import tomllib
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from streamlof.text import printable

QUIET = "quiet"  # the one key that is no option
# `replay` reads a monitor's file, but must not take over its input or its checkpoint.
MONITOR_ONLY = ("file", "checkpoint")


def _load(context: click.Context, _: click.Parameter, path: str | None) -> None:
    if path is None:
        return
    try:
        settings = tomllib.loads(Path(path).read_text("utf-8-sig"))
        known = [*_parameters(_command("monitor")), *_parameters(_command("replay")), QUIET]
        refuse_unknown(settings, known)
        own = _parameters(context.command)
        for name in () if context.command.name == "monitor" else MONITOR_ONLY:
            own.pop(name, None)
        context.default_map = {
            own[key].name: _as_typed(context, key, value, own[key])
            for key, value in settings.items()
            if key in own
        }
    except ValueError as error:
        raise click.ClickException(printable(f"{path}: {error}")) from None
    context.meta[QUIET] = settings.get(QUIET, [])


config_option = click.option(
    "--config",
    type=click.Path(dir_okay=False),
    is_eager=True,
    expose_value=False,
    callback=_load,
    help="A TOML file whose keys are these options' names.",
)


def refuse_unknown(keys: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for key in keys:
        if key not in known:
            (nearest,) = difflib.get_close_matches(key.lower(), known, 1, cutoff=0.0)
            raise ValueError(f"there is no setting {key!r}; the nearest is {nearest!r}")


def _command(name: str) -> click.Command:
    return getattr(import_module(f"streamlof.command.{name}"), name)


def _parameters(command: click.Command) -> dict[str, Any]:
    exposed = (each for each in command.params if each.expose_value and each.nargs == 1)
    return {parameter.opts[0].removeprefix("--"): parameter for parameter in exposed}


def _as_typed(context: click.Context, key: str, value: Any, parameter: Any) -> Any:
    """The value as text, so that it is checked as the command line's is. A table gives pairs."""
    if isinstance(value, dict) and "=" in (parameter.metavar or ""):
        value = [f"{name}={inner}" for name, inner in _entries(value)]
    values = value if isinstance(value, list) else [value]
    if any(isinstance(each, dict | list) for each in values):
        raise ValueError(f"{key} takes no table, and no list within a list")
    if len(values) != 1 and not parameter.multiple:
        raise ValueError(f"{key} takes one value")
    texts = list(map(str, values))
    try:
        for text in texts if not isinstance(parameter.type, click.File) else ():
            parameter.type.convert(text, parameter, context)
    except click.BadParameter as error:
        raise ValueError(f"{key}: {error.message}") from None
    return texts if parameter.multiple else texts[0]


def _entries(table: dict[str, Any], prefix: str = "") -> Iterable[tuple[str, Any]]:
    """TOML takes a name with dots for tables within tables."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _entries(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
