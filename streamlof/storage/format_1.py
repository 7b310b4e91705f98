"""The migration from format 1, which held every object's attributes. Only this knows them."""

import copy
import math
from typing import Any

import numpy as np

from streamlof.storage.state import CLASSES, Snapshot

FORMATS = ("AccessLog", "Delimited", "FreeText", "JsonLines", "Logfmt")


def migrate(name: str, old: Any) -> Any:
    """One object in format 2, given its attributes. Those within it have been migrated already."""
    name = name.removeprefix("sources.")
    if name in ("Alert", "Cause"):
        return CLASSES[name](*old)
    if name in FORMATS:
        return _format(name, old or {})
    if name == "Options":
        return old | {"timezone": None, "encoding": None}
    if name == "LineSplitter":
        return old | {"document": {"mode": "lines", "key": None, "text": ""}}
    if name in _PUBLIC:
        return Snapshot(CLASSES[name], _PUBLIC[name](old))
    return old


def _windowed(old: dict, model: Any) -> dict:
    engine, names = old["_feed"]["engine"], list(old["_feed"]["columns"]["index"])
    window, width = engine["window"], len(names)
    rows = np.roll(window["ring"], -window["head"])[: window["count"]]
    learned = {
        "features": names,
        "window": {
            "values": window["values"][rows, :width],
            "unknown": window["unknown"][rows, :width],
            "times": window["times"][rows],
            "newest": window["newest"],
            "jumped": False,
        },
        "until_review": engine["until_review"],
        "model": model(engine["model"], width, rows),
    }
    return {"parameters": _without(old, "_feed", "_baseline"), "learned": learned}


def _graph(old: dict, width: int, rows: np.ndarray) -> dict | None:
    scales = old["graph"]["space"]["scales"]
    arrays = {name: scales[name][:width] for name in ("centres", "weights")}
    return arrays | {"first_change": scales["surprise"]} if scales["active"] else None


def _bag(old: dict, width: int, rows: np.ndarray) -> dict:
    ignored = [member["graph"]["space"]["scales"]["ignored"][:width] for member in old["members"]]
    members = [_graph(member, width, rows) for member in old["members"]]
    return _only(old, "seed", "drawn", "released") | {
        "members": members,
        "ignored": np.array(ignored),
    }


def _forest(old: dict, width: int, rows: np.ndarray) -> dict:
    trees = len(old["grown_at"])

    def heaps(nodes: np.ndarray) -> np.ndarray:
        levels = [nodes[trees << level : trees << level + 1] for level in range(old["depth"])]
        return np.hstack([level.reshape(trees, -1) for level in levels])

    return _only(old, "grown_at", "grown", "debt") | {
        "sample_size": len(old["grower"]["path_lengths"]) - 1,
        "columns": heaps(old["columns"]),
        "splits": heaps(old["splits"]),
        "lengths": old["lengths"].reshape(trees, -1),
        "seed": old["grower"]["chance"]["seed"],
    }


def _hybrid(old: dict, width: int, rows: np.ndarray) -> dict:
    scale, recent = old["yardstick"], old["recent"]
    positions = np.full(len(recent["slots"]), -1, np.int32)
    positions[rows] = np.arange(len(rows))
    units = np.array([scale[name][:width] for name in ("medians", "weights", "edges")])
    return _only(old, "distances", "recorded", "centre", "spread") | {
        "forest": _forest(old["forest"], width, rows),
        "scale": _only(scale, "rare_changes", "few")
        | {"units": units, "rare": scale["rare"][:width]},
        "recent": np.where(recent["vacant"] == 0, positions[recent["rows"]], np.int32(-1)),
        "turn": recent["turn"],
    }


def _unified(old: dict) -> dict:
    recent, seen = old["_unifier"]["recent"], old["_unifier"]["seen"]
    return {
        "parameters": {"detector": old["_inner"]} | _without(old, "_inner", "_unifier"),
        "learned": {"scores": {"recent": recent[:seen], "seen": seen}},
    }


def _ensemble(old: dict) -> dict:
    members = [member.state for member in old["_members"]]
    detectors = tuple(member["parameters"]["detector"] for member in members)
    learned = {name: old[f"_{name}"] for name in ("recent", "seen", "selected")}
    parameters = _without(old, "_members", "_recent", "_seen", "_selected")
    return {
        "parameters": {"detectors": detectors} | parameters,
        "learned": learned | {"members": [member["learned"] for member in members]},
    }


def _monitor(old: dict) -> dict:
    detector, schema, directions, threshold, _ = old["_recipe"]
    keys, fixed = old["_keys"], schema["fixed"]
    parameters = _only(old, "key", "time", "seed") | _only(keys, "max_keys", "max_memory")
    parameters |= {
        "detector": detector,
        "ignore": [],
        "redact": [],
        "reveal": [],
        "fields": {name: kind for name, kind in fixed.items() if kind not in ("key", "time")},
        "rises": [name for name in directions if directions[name] > 0],
        "falls": [name for name in directions if directions[name] < 0],
        "timezone": None,
        "interval": "auto",
        "threshold": min(threshold, 12.0),
        "thresholds": {},
    }
    fresh = CLASSES["Monitor"](**parameters | {"detector": _live(detector)})
    models = {
        fresh.secrets.value(old["key"], key): _key_model(model, fresh._setup.recipe)
        for key, model in keys["models"].items()
    }
    return {name: old[f"_{name}"] for name in ("events", "alerts", "incidents")} | {
        "parameters": parameters,
        "models": models,
        "unusable": 0,
        "measured": 0,
        "last_time": math.nan,
        **_only(fresh.__getstate__(), "clock", "ledger"),
        "evicted": keys["evicted"],
    }


def _key_model(old: dict, recipe: Any) -> dict:
    """Format 1 had no series, so one learns the events that the old detector's window holds."""
    # These import this package.
    from streamlof.features.encoder import Encoder
    from streamlof.features.kinds import TRIAL, Guess
    from streamlof.monitor.model import WARM_UP, Model
    from streamlof.monitor.policy import ECHO
    from streamlof.monitor.stages import Rules, Stages

    model, detector = Model(recipe), old["scorer"]["detector"]
    templates = {
        name: {"counts": rarity["counts"]}
        for name, (_, rarity) in old["encoder"]["rarities"].items()
        if old["encoder"]["kinds"][name] == "message"
    }
    fixed = recipe.schema.fixed_kind
    guesses = {name: Guess(-TRIAL) for name in old["encoder"]["numbers"] if not fixed(name)}
    added = {"templates": templates, "maps": model.encoder.maps, "guesses": guesses, "trial_end": 0}
    for _, rarity in old["encoder"]["rarities"].values():
        rarity["most"] = len(rarity["counts"])
    encoder = model.encoder = Encoder.restored(old["encoder"] | added)
    stages = model.stages = Stages(recipe, [])
    model.first_rows = None
    histories, (judge,) = old["context"]["histories"], old["judge"]["state"]
    rows, times = _remembered(detector, old["context"]["names"])
    origins = np.where(histories["is_late"] & histories["is_number"], histories["first"], 0.0)
    rows = rows[:, histories["column"]] + origins
    # A counter's values were withheld from the detector; it is recognised anew.
    rows[:, histories["may_count"] & histories["is_number"] & (histories["count"] > 16)] = np.nan
    hidden = list(encoder.settled_kinds(recipe.schema, recipe.secrets))
    if hidden:
        kept = encoder.expire(hidden)
        rows, origins = rows[:, kept], origins[kept]
    encoder.mask(recipe.secrets)
    stages.columns = encoder.columns
    if len(rows):  # so few that the key would warm up again, they are learned more than once
        order = np.resize(np.arange(len(rows)), max(len(rows), min(encoder.count, WARM_UP)))
        # The window kept times only if it was bounded by them.
        times = np.sort(times[order]) if times.any() else np.full(len(order), np.nan)
        stages.score(rows[order], times, recipe, Rules(math.inf), learn=True)
    model.incidents.number = int(judge["incident"]["number"])
    stages.grader.policy.quiet = ECHO + 1
    if not (recipe.timed or hidden):  # its inputs are what they were, so the old detector goes on
        stages.detector, stages.origins = _live(detector), origins[: len(stages.origins)]
    model.measure()
    return model.__getstate__()


def _remembered(detector: Snapshot, names: tuple) -> tuple[np.ndarray, np.ndarray]:
    """The named inputs and the times in a detector's window, or in its first member's."""
    while "window" not in detector.state["learned"]:
        parameters = detector.state["parameters"]
        detector = parameters.get("detector") or parameters["detectors"][0]
    features, window = (detector.state["learned"][part] for part in ("features", "window"))
    values = np.where(window["unknown"], np.nan, window["values"])
    rows = np.full((len(values), len(names)), np.nan)
    for column, name in enumerate(names):
        if name in features:
            rows[:, column] = values[:, features.index(name)]
    return rows, window["times"]


def _live(model: Snapshot) -> Any:
    return copy.deepcopy(model)


def _stream(old: dict) -> dict:
    splitter = {"path": "", "encoding": "utf_8", "count": 0, "unfinished": "", "undecoded": []}
    unused: dict = {
        "splitter": migrate("LineSplitter", splitter | {"decoder_flags": 0}),
        "format": None,
        "head": [],
    }
    parser = old["parser"] or unused | {"schema": old["schema"]}
    parser = _without(parser, "schema") | {
        "conventions": parser["schema"] | {"may_have_units": False, "units": {}}
    }
    from streamlof.sources.position import digest  # which imports this package

    offset, last_bytes = old["position"]
    position = offset, digest(bytes.fromhex(last_bytes))
    return {"position": position, "parser": parser, "offsets": {}}


def _format(name: str, old: dict) -> dict:
    if old.get("stamp") == "short":
        old["stamp"] = "numeric"
    if name == "FreeText":
        old |= {"held": None}
    return {"kind": name, "time": None} | old


def _only(old: dict, *names: str) -> dict:
    return {name: old[name] for name in names}


def _without(old: dict, *names: str) -> dict:
    return {name: value for name, value in old.items() if name not in names}


_PUBLIC: dict[str, Any] = {
    "IncrementalLOF": lambda old: _windowed(old, _graph),
    "IncrementalLoOP": lambda old: _windowed(old, _graph),
    "FeatureBagging": lambda old: _windowed(old, _bag),
    "WindowedIsolationForest": lambda old: _windowed(old, _forest),
    "HybridDetector": lambda old: _windowed(old, _hybrid),
    "UnifiedScore": _unified,
    "GreedyEnsemble": _ensemble,
    "Monitor": _monitor,
    "Stream": _stream,
}
