"""Detectors as `--detector` spells them: `lof`, `lof:n_neighbors=10`, `ensemble([lof, iforest])`.

The text is parsed as a Python expression, but never evaluated.
"""

import ast
import inspect
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from streamlof import detectors

OURS = {
    "hybrid": "HybridDetector",
    "lof": "IncrementalLOF",
    "iforest": "WindowedIsolationForest",
    "series": "SeriesDetector",
    "loop": "IncrementalLoOP",
    "bagging": "FeatureBagging",
    "unified": "UnifiedScore",
    "ensemble": "GreedyEnsemble",
}
# Each of river's detectors, and the scaler that brings features into the range that it assumes.
RIVERS = {
    "HalfSpaceTrees": "MinMaxScaler",
    "LODA": "MinMaxScaler",
    "LocalOutlierFactor": "StandardScaler",
    "OneClassSVM": "StandardScaler",
}
NAMES = {name.lower(): name for name in [*OURS, *RIVERS]}
DEFAULT_MEMBERS = {
    "unified": {"detector": "lof"},
    "ensemble": {"detectors": "[lof, lof(window_size=256), loop, iforest]"},
}
CONSTANTS = {"true": True, "false": False, "none": None}


def build(spec: str) -> Any:
    """The detector that `spec` describes, or `ValueError`."""
    try:
        return _detector(_parse(spec))
    except TypeError as error:
        raise ValueError(error) from error


def parameters_of(spec: str) -> set[str]:
    """The names of the parameters that the detector takes."""
    return set(inspect.signature(_class(_name(_parse(spec)))).parameters)


def with_defaults(spec: str, defaults: Mapping[str, object]) -> str:
    """Write into `spec` those of `defaults` that its detector takes and that it leaves open.

    >>> with_defaults("lof:window_size=50", {"window_size": 9, "n_neighbors": 5, "n_trees": 3})
    'lof(window_size=50, n_neighbors=5)'
    """
    call = _parse(spec)
    unset = parameters_of(spec) - {keyword.arg for keyword in call.keywords}
    added = [
        ast.keyword(name, _expression(str(value)))
        for name, value in defaults.items()
        if name in unset
    ]
    call.keywords += added
    return ast.unparse(call) if added else spec


def _parse(spec: str) -> ast.Call:
    name, colon, parameters = spec.partition(":")
    return _call(_expression(f"{name}({parameters})" if colon else spec))


def _expression(text: str) -> ast.expr:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, MemoryError, RecursionError):
        raise ValueError("write NAME or NAME:PARAMETER=VALUE,PARAMETER=VALUE") from None


def _call(node: ast.expr) -> ast.Call:
    return node if isinstance(node, ast.Call) else ast.Call(node, [], [])


def _name(call: ast.Call) -> str:
    written = ast.unparse(call.func)
    if written.lower() not in NAMES:
        raise ValueError(f"no detector is called {written}; choose {', '.join(NAMES.values())}")
    return NAMES[written.lower()]


def _class(name: str) -> Any:
    if name in OURS:
        return getattr(detectors, OURS[name])
    return getattr(import_module("river.anomaly"), name)


def _detector(call: ast.Call) -> Any:
    name = _name(call)
    signature = inspect.signature(_class(name))
    keywords = {str(keyword.arg): _value(keyword.value) for keyword in call.keywords}
    if unknown := keywords.keys() - signature.parameters:
        known = ", ".join(signature.parameters)
        raise ValueError(f"{name} has no parameter {min(unknown)}; it has {known}")
    given = signature.bind_partial(*map(_value, call.args), **keywords).arguments
    for parameter, members in DEFAULT_MEMBERS.get(name, {}).items():
        given.setdefault(parameter, _value(_expression(members)))
    detector = _class(name)(**given)
    if name in OURS:
        return detector
    return getattr(import_module("river.preprocessing"), RIVERS[name])() | detector


def _value(node: ast.expr) -> Any:
    match node:
        case ast.List(items):
            return [_value(item) for item in items]
        case ast.Name(word) if word.lower() not in NAMES:
            return CONSTANTS.get(word.lower(), word)
        case ast.Name() | ast.Call():
            return _detector(_call(node))
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise ValueError(f"{ast.unparse(node)} is not a number, a word or a detector") from None
