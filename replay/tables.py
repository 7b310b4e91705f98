"""Printing results as Markdown, as the docs hold them."""

from collections.abc import Iterable


def print_header(*titles: str) -> None:
    print()
    print_row(titles)
    print("|---" + "|--:" * (len(titles) - 1) + "|")


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(_text, cells)) + " |", flush=True)


def _text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:,.0f}" if cell >= 100 else f"{cell:.1f}" if cell >= 10 else f"{cell:.2f}"
