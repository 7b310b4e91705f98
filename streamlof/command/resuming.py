"""A checkpoint's monitor under other options."""

from typing import Any

from streamlof.command.options import READING, Options, flag
from streamlof.monitor.retuning import FixedSetting
from streamlof.runtime.checkpoint import State
from streamlof.sources import InputError
from streamlof.sources.fields import resolve
from streamlof.storage import StateError
from streamlof.text import notify


def retune(state: State, options: Options, path: str) -> None:
    """Refuse only what would make the models, or the reading of the rest of the input, wrong."""
    monitor, settings = state.monitor, options.settings()
    assert monitor is not None

    def refusal(name: str) -> StateError:
        return StateError(
            f"{path} was made with a different configuration: {flag(name)} was "
            f"{_show(state.options.get(name))} and is now {_show(settings[name])}; "
            "use the same options, or another checkpoint"
        )

    for name in READING if state.stream.parser.format else ():
        if state.options.get(name) != settings[name]:
            raise refusal(name)
    try:
        monitor.retune(**options.for_monitor(KnownFields(state, options)))
    except FixedSetting as error:
        raise refusal(error.name) from None
    except (TypeError, ValueError) as error:
        raise StateError(f"{path} cannot be resumed: {error}") from None
    state.stream.conventions.options.ignore = tuple(options.ignore)


class KnownFields:
    """The fields that a checkpoint knows of. Others may yet come."""

    def __init__(self, state: State, options: Options) -> None:
        assert state.monitor is not None
        names = [*map(str, state.monitor.describe()), *state.stream.conventions.names]
        self.names, self.time = list(dict.fromkeys(names)), state.monitor.time
        if options.time:
            self.time = self.resolve(options.time)
        elif state.options.get("time"):
            self.time = state.stream.parser.format.time if state.stream.parser.format else None

    def resolve(self, name: str) -> str:
        try:
            return resolve(name, self.names)
        except InputError as error:
            notify(f"In the checkpoint {error}")
            return name


def _show(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value) or "not given"
    return "not given" if value is None else str(value)
