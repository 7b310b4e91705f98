"""Finding fields in events, however they are nested or capitalised."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from streamlof.events.block import Block, InputError
from streamlof.events.table import Event, Table, as_list

Route = tuple[str, ...]  # the keys that lead to a value, from the outside in


def values_by_route(blocks: Iterable[Block]) -> dict[Route, list]:
    """The values of every field of these blocks."""
    values: dict[Route, list] = defaultdict(list)
    for block in blocks:
        if isinstance(block.events, Table):
            for name, column in block.events.columns.items():
                values[name,] += as_list(column)
        else:
            for event in block.events:
                for route, value in leaves(event):
                    values[route].append(value)
    return dict(values)


def leaves(event: Event, outer: Route = ()) -> Iterator[tuple[Route, Any]]:
    for name, value in event.items():
        if isinstance(value, dict):
            yield from leaves(value, (*outer, name))
        else:
            yield (*outer, name), value


def holders(events: list[Event], route: Route) -> list[Event]:
    """For each event, the dict in which a route's last key belongs; an empty one if it has none."""
    for name in route[:-1]:
        events = [inner if type(inner := event.get(name)) is dict else {} for event in events]
    return events


def fold(name: str) -> str:
    return name.strip().casefold()


def distinct(names: list[str]) -> list[str]:
    """Names that repeat are numbered, as pandas does.

    >>> distinct(["unit", "ms", "unit"])
    ['unit', 'ms', 'unit.1']
    """
    taken, repeats, result = set(names), Counter[str](), []
    for name in names:
        numbered = name
        while repeats[name] and numbered in taken:
            numbered = f"{name}.{repeats[name]}"
            repeats[name] += numbered in taken
        repeats[name] += 1
        taken.add(numbered)
        result.append(numbered)
    return result


def resolve(name: str, names: Collection[str]) -> str:
    """The field, or group of nested fields, that `name` means whatever its letter case."""
    groups = [known[:at] for known in names for at, letter in enumerate(known) if letter == "."]
    if name in names or name in groups:
        return name
    folded = {fold(known): known for known in (*groups, *names)}
    if fold(name) in folded:
        return folded[fold(name)]
    hint = "" if name.isascii() else " (in another --encoding?)"
    if nearest := difflib.get_close_matches(fold(name), folded, n=1):
        raise InputError(f"there is no field {name!r}{hint}; did you mean {folded[nearest[0]]!r}?")
    listed = ", ".join(f"{known!r:.40}" for known in list(names)[:12])
    more = ", ..." if len(names) > 12 else ""
    raise InputError(f"there is no field {name!r}{hint}; the fields are {listed}{more}")
