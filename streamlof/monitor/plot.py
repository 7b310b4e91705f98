"""A plot of a batch's fields with its incidents. It needs matplotlib."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from streamlof.events.frames import as_two_dimensional
from streamlof.events.records import flatten
from streamlof.events.secrets import Secrets
from streamlof.events.table import Table, as_table, transposed
from streamlof.monitor import frames

MAX_FIELDS, MAX_KEYS = 4, 8
RED = "tab:red"


def plot(results: Any, fields: Sequence[Any] | str | None, key: Any) -> Any:
    try:
        from matplotlib import dates, pyplot
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            "plot needs matplotlib: install streamlof's extra, as in '.[plot]'"
        ) from None
    columns = _numbers(results)
    keys = _keys(results, key)
    alerts = [alert for alert in results.alerts if alert.key in keys]
    names = [fields] if isinstance(fields, str) else fields
    if names is None:
        blamed = (cause.field for alert in alerts for cause in alert.causes)
        names = [name for name in dict.fromkeys([*blamed, *columns]) if name in columns][
            :MAX_FIELDS
        ]
    if unknown := [name for name in names if name not in columns]:
        raise KeyError(f"{unknown[0]!r} is none of the fields of numbers: {list(columns)!r:.200}")

    is_timed = not np.isnan(results.time).all()
    places = frames.as_times(results.time, results) if is_timed else results.index
    size = 10, 1.2 + 1.6 * len(names)
    figure, axes = pyplot.subplots(
        len(names) + 1, sharex=True, squeeze=False, figsize=size, layout="constrained"
    )
    series = [
        *((name, columns[name][results.index]) for name in names),
        ("severity", results.severity),
    ]
    owners = np.array(results.keys or [None] * len(results), object)
    for axis, (name, values) in zip(axes[:, 0], series, strict=True):
        for each in keys:
            own = owners == each
            axis.plot(places[own], values[own], linewidth=0.8, label=_as_text(each))
            axis.plot(
                places[own & results.alert],
                values[own & results.alert],
                "o",
                color=RED,
                markersize=4,
            )
        for start, end in _extents(results, keys, is_timed):
            axis.axvspan(start, end, color=RED, alpha=0.15, linewidth=0)
        axis.set_ylabel(_as_text(name))
    if len(keys) > 1:
        axes[0, 0].legend(ncols=MAX_KEYS, fontsize="small", loc="lower left", bbox_to_anchor=(0, 1))
    if is_timed:
        axis.xaxis.set_major_formatter(
            dates.ConciseDateFormatter(axis.xaxis.get_major_locator(), tz=places.tz)
        )
    axis.set_xlabel(f"time ({places.tz or results.timezone})" if is_timed else "position")
    return figure


def _numbers(results: Any) -> dict[Any, np.ndarray]:
    source = as_two_dimensional(results.source)
    if source is None:
        raise ValueError("the events came from an iterator, and are gone: pass a frame or a list")
    if isinstance(source, Table) or not isinstance(source, Sequence):
        table = source if isinstance(source, Table) else as_table(source)
    else:
        accepted = set(results.index.tolist())
        table = transposed([flatten(x) if at in accepted else {} for at, x in enumerate(source)])
    columns = table.columns if table is not None else {}
    hidden = Secrets().hides
    return {
        name: column
        for name, column in columns.items()
        if isinstance(column, np.ndarray) and not (name in results.unscored or hidden(name, True))
    }


def _keys(results: Any, key: Any) -> list[Any]:
    """Those with the most alerts."""
    known = Counter(dict.fromkeys(results.keys or [None], 0))
    if key is not None and key not in known:
        raise KeyError(f"no event has the key {key!r}; some are {list(itertools.islice(known, 5))}")
    known.update(alert.key for alert in results.alerts)
    return [each for each, _ in known.most_common(MAX_KEYS)] if key is None else [key]


def _extents(results: Any, keys: list[Any], is_timed: bool) -> list[Any]:
    records = [each for each in {r.id: r for r in results.incidents}.values() if each.key in keys]
    if is_timed:
        return [frames.as_times([each.start, each.last_seen], results) for each in records]
    owners = np.array(results.keys or [None] * len(results), object)
    members = (results.index[(results.incident == r.incident) & (owners == r.key)] for r in records)
    return [(places[0], places[-1]) for places in members if len(places)]


def _as_text(name: Any) -> str:
    """matplotlib takes what is between dollars for a formula."""
    return str(name)[:40].replace("$", r"\$")
