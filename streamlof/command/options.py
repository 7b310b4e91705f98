"""The options that `replay` and `monitor` share, and the reader and monitor that they describe."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import click

from streamlof.command import detectors
from streamlof.command.config import config_option
from streamlof.events.values import as_number
from streamlof.features.spans import AUTO
from streamlof.monitor import Monitor
from streamlof.monitor.combination import PAGING_SEVERITY
from streamlof.monitor.keys import MAX_KEYS, MAX_MEMORY
from streamlof.sources import DATE_ORDERS, DECIMAL_MARKS, FORMATS, TIME_UNITS, Reader, read
from streamlof.text import printable

DEFAULT_DETECTOR = "hybrid"
MEBIBYTE = 1 << 20
READING = ("format", "date_order", "time_unit", "decimal", "encoding")  # they bear on nothing else

OPTIONS = [
    config_option,
    click.option(
        "--format",
        help=f"One of {', '.join(FORMATS)}, or an Apache or nginx log format. "
        "By default the content tells.",
    ),
    click.option(
        "--date-order",
        type=click.Choice(DATE_ORDERS),
        help="Whether 01/02/2024 has the day or the month first.",
    ),
    click.option(
        "--time-unit",
        type=click.Choice(TIME_UNITS),
        help="What a number in the time field counts; days are a spreadsheet's dates.",
    ),
    click.option(
        "--decimal", type=click.Choice(DECIMAL_MARKS), help="Whether 1,234 or 1.234 has decimals."
    ),
    click.option(
        "--timezone",
        metavar="ZONE",
        help="The zone of times that have none, and of daily rhythms, such as Europe/Paris.",
    ),
    click.option("--encoding", help="That of text which is not UTF-8 or cp1252, such as cp1251."),
    click.option("--key", metavar="FIELD", help="Keep one model for each value of this field."),
    click.option("--time", metavar="FIELD", help="The field that holds each event's time."),
    click.option("--ignore", metavar="FIELD", multiple=True, help="Leave a field out. Repeatable."),
    click.option(
        "--field",
        metavar="FIELD=KIND",
        multiple=True,
        help="Make a field a number, category, message or identifier. Repeatable.",
    ),
    click.option(
        "--redact", metavar="FIELD", multiple=True, help="Mask it as a secret. Repeatable."
    ),
    click.option("--reveal", metavar="FIELD", multiple=True, help="Never mask it. Repeatable."),
    click.option("--rises", metavar="FIELD", multiple=True, help="Only its rises matter."),
    click.option("--falls", metavar="FIELD", multiple=True, help="Only its falls matter."),
    click.option(
        "--interval",
        metavar="SPAN",
        help="Sum a log up over spans such as 30s or 5m, or not at all: off. "
        "By default its rate tells.",
    ),
    click.option("--threshold", type=float, help="The severity at which an event alerts."),
    click.option(
        "--key-threshold",
        metavar="KEY=SEVERITY",
        multiple=True,
        help="That of one key, or of a pattern such as db-*. Repeatable.",
    ),
    click.option("--max-keys", type=int, help="Beyond this many keys, the idlest is evicted."),
    click.option("--max-memory", type=int, metavar="MIB", help="The same for the models' size."),
    click.option("--seed", type=int, default=0, show_default=True, help="Fixes every result."),
    click.option(
        "--detector",
        metavar="NAME[:PARAMETER=VALUE,...]",
        multiple=True,
        default=[DEFAULT_DETECTOR],
        show_default=True,
        help=f"One of {', '.join(detectors.NAMES.values())}.",
    ),
]
# The common detector parameters, which are options as well.
PARAMETERS: dict[str, dict[str, Any]] = {
    "window_size": {"type": int, "help": "The most events that a detector remembers."},
    "window_time": {"type": float, "help": "The most seconds that it remembers; needs --time."},
    "n_neighbors": {"type": int, "help": "LOF family: the size of a neighbourhood."},
    "metric": {"help": "LOF family: euclidean, manhattan, chebyshev or cosine."},
    "duplicates": {"help": "LOF family: whether copies are one place (distinct) or many (count)."},
    "scale": {"is_flag": True, "default": None, "help": "LOF family: scale by the window."},
    "n_trees": {"type": int, "help": "Forests: the number of trees."},
    "sample_size": {"type": int, "help": "Forests: the events that each tree is grown on."},
}


@dataclass(frozen=True)
class Options:
    """The shared options' values, each under its option's name."""

    format: str | None = None
    date_order: str | None = None
    time_unit: str | None = None
    decimal: str | None = None
    timezone: str | None = None
    encoding: str | None = None
    key: str | None = None
    time: str | None = None
    ignore: Sequence[str] = ()
    field: Sequence[str] = ()
    redact: Sequence[str] = ()
    reveal: Sequence[str] = ()
    rises: Sequence[str] = ()
    falls: Sequence[str] = ()
    interval: str | None = None
    threshold: float | None = None
    key_threshold: Sequence[str] = ()
    max_keys: int | None = None
    max_memory: int | None = None
    seed: int = 0
    detector: Sequence[str] = (DEFAULT_DETECTOR,)

    def read(self, paths: Sequence[str], label: str | None) -> Reader:
        """Open files as one stream, in which the label stays text."""
        settings = self.for_sources()
        settings["text"] += (label,) if label else ()
        return read(paths, **settings)

    def settings(self) -> dict[str, Any]:
        """The options in a form in which equal means interchangeable."""
        return {
            name: sorted(value) if isinstance(value, list | tuple) else value
            for name, value in vars(self).items()
        }

    def for_sources(self) -> dict[str, Any]:
        """The options that bear on how the input is read."""
        overrides = (text.rpartition("=") for text in self.field)
        text = [name for name, _, kind in overrides if kind != "number"]
        return {name: getattr(self, name) for name in (*READING, "time", "timezone")} | {
            "text": (self.key, *text) if self.key else tuple(text),
            "ignore": tuple(self.ignore),
        }

    def monitor(self, reader: Any) -> Monitor:
        """A new monitor for the events of `reader`."""
        try:
            monitor = Monitor(**self.for_monitor(reader))
        except (TypeError, ValueError) as error:
            raise click.ClickException(printable(error)) from error
        _try_out(monitor.clone(), self.detector[0])
        return monitor

    def for_monitor(self, reader: Any) -> dict[str, Any]:
        """All of a monitor's arguments, with fields named as `reader` names them."""
        if len(self.detector) > 1:
            raise click.ClickException("give one --detector; `streamlof replay` compares several")
        fields = (_pair("--field", "FIELD=KIND", text) for text in self.field)
        return {
            "detector": _detector(self.detector[0]),
            "key": reader.resolve(self.key) if self.key else None,
            "time": reader.time,
            "seed": self.seed,
            "timezone": self.timezone,
            "ignore": [reader.resolve(name) for name in self.ignore],
            "fields": {reader.resolve(name): kind for name, kind in fields},
            "redact": self.redact,
            "reveal": self.reveal,
            "rises": [reader.resolve(name) for name in self.rises],
            "falls": [reader.resolve(name) for name in self.falls],
            "interval": AUTO if self.interval is None else self.interval,
            "threshold": PAGING_SEVERITY if self.threshold is None else self.threshold,
            "thresholds": dict(map(_key_threshold, self.key_threshold)),
            "max_keys": MAX_KEYS if self.max_keys is None else self.max_keys,
            "max_memory": MAX_MEMORY if self.max_memory is None else self.max_memory * MEBIBYTE,
        }

    def arguments(self) -> list[str]:
        """The command-line words that give these options.

        >>> Options(key="host", ignore=["a", "b c"], detector=["lof"]).arguments()
        ['--key', 'host', '--ignore', 'a', '--ignore', 'b c', '--detector', 'lof']
        """
        words = []
        for option in fields(self):
            given, default = _listed(getattr(self, option.name)), _listed(option.default)
            for value in given if given != default else ():
                words += [flag(option.name), str(value)]
        return words


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared options to a click command, which receives them as `options: Options`."""

    @functools.wraps(command)
    def gather(**values: Any) -> None:
        parameters = {name: values.pop(name) for name in PARAMETERS}
        shared = {option.name: values.pop(option.name) for option in fields(Options)}
        shared["detector"] = _with_parameters(shared["detector"], parameters)
        command(options=Options(**shared), **values)

    extra = [click.option(flag(name), **settings) for name, settings in PARAMETERS.items()]
    return functools.reduce(lambda inner, option: option(inner), reversed(OPTIONS + extra), gather)


def _with_parameters(specs: Sequence[str], parameters: dict[str, Any]) -> list[str]:
    """Hand each parameter given as an option to the detectors that take it."""
    given = {name: value for name, value in parameters.items() if value is not None}
    try:
        taken = set().union(*map(detectors.parameters_of, specs))
        completed = [detectors.with_defaults(spec, given) for spec in specs]
    except ValueError as error:
        raise click.ClickException(printable(f"--detector: {error}")) from error
    if unused := given.keys() - taken:
        raise click.ClickException(
            printable(f"{flag(min(unused))} does not apply to --detector {' or '.join(specs)}")
        )
    return completed


def _detector(spec: str) -> Any:
    try:
        return detectors.build(spec)
    except ValueError as error:
        raise ValueError(f"--detector {spec}: {error}") from error


def _try_out(monitor: Monitor, spec: str) -> None:
    """river's detectors check no parameters, so a wrong one shows only at their first events."""
    identity = {field: 0 for field in (monitor.key, monitor.time) if field}
    try:
        for value in (0, 1):
            monitor.process({"first": value, "second": value} | identity)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise click.ClickException(printable(f"--detector {spec} fails: {error}")) from error


def _pair(option: str, form: str, text: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not name:
        raise ValueError(f"{option} {text}: write {form}")
    return name, value


def _key_threshold(text: str) -> tuple[str, float]:
    key, severity = _pair("--key-threshold", "KEY=SEVERITY", text)
    if (number := as_number(severity)) is None:
        raise ValueError(f"--key-threshold {text}: {severity!r} is not a number")
    return key, number


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _listed(value: Any) -> Iterable[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
