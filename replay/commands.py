"""The commands as whole processes, and the monitor in Python: python -m replay.commands [--long].

`--long` adds the runs of ten million events. It needs Linux, to pin a process to one core.
"""

import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import orjson
import pandas

from replay import logs
from replay.tables import print_header, print_row
from replay.timing import in_blocks, microseconds_each, seconds
from streamlof import Monitor

COMMAND = [sys.executable, "-m", "streamlof"]
KEYED = ["--key", "host", "--time", "ts"]
FOREST = ["--detector", "iforest"]
MILLION = 1_000_000
# A process starts with its parent's peak memory, so the command is the child of a small one.
MEASURED = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def report(name: str, events: int, *arguments: object, cores: int = 1) -> None:
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    start = time.perf_counter()
    kilobytes = subprocess.check_output(
        [sys.executable, "-c", MEASURED, *COMMAND, *map(str, arguments)],
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    taken = time.perf_counter() - start
    print_row([name, f"{events:,}", cores, taken, events / taken, int(kilobytes) / 1024])


def print_start_up(folder: Path) -> None:
    print_header("Process start to first score", "Seconds, compiling", "Seconds, cached")
    tiny = logs.write_numbers(folder / "tiny.csv", 1000)
    script = "import streamlof; streamlof.{}().score_one({{'a': 1}})"
    names = ("IncrementalLOF", "WindowedIsolationForest", "HybridDetector")
    commands = {f"`{name}`": [sys.executable, "-c", script.format(name)] for name in names}
    for detector in ("hybrid", "lof"):
        replay = [*COMMAND, "replay", str(tiny), "--detector", detector]
        commands[f"All of `replay --detector {detector}` on 1,000 rows"] = replay
    for name, command in commands.items():
        environment = os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
        run = functools.partial(subprocess.run, env=environment, check=True, capture_output=True)
        print_row(
            [name, seconds(run, command), statistics.median(seconds(run, command) for _ in "123")]
        )


def print_throughput(folder: Path, long: bool) -> None:
    keyed = logs.write_lines(folder / "keyed.jsonl", logs.json_lines(MILLION, keys=100))
    table = logs.write_numbers(folder / "numbers.csv", MILLION)
    for detector in ("hybrid", "iforest", "lof"):  # so that no timed run compiles
        command = [*COMMAND, "replay", folder / "tiny.csv", "--detector", detector]
        subprocess.run(command, check=True, capture_output=True)
    print_header("Command", "Events", "Cores", "Seconds", "Events a second", "Peak MB")
    report("`replay`, CSV, forest", MILLION, "replay", table, *FOREST)
    report(
        "The same with `--scores`", MILLION, "replay", table, *FOREST, "--scores", folder / "out"
    )
    report("`replay`, CSV, hybrid", MILLION, "replay", table)
    path = logs.write_numbers(folder / "numbers.parquet", MILLION)
    report("`replay`, Parquet, forest", MILLION, "replay", path, *FOREST)
    path = logs.write_lines(folder / "numbers.jsonl", logs.json_lines(MILLION))
    report("`replay`, JSON Lines, forest", MILLION, "replay", path, *FOREST)
    path = logs.write_lines(folder / "access.log", logs.access_lines(MILLION // 2))
    report("`replay`, access log, hybrid", MILLION // 2, "replay", path)
    pandas.read_json(keyed, lines=True).to_csv(folder / "keyed.csv", index=False)
    for name, *arguments in (
        ("CSV, hybrid", folder / "keyed.csv"),
        ("CSV, LOF", folder / "keyed.csv", "--detector", "lof"),
        ("JSON Lines, hybrid", keyed),
    ):
        for cores in (1, 2):
            report(
                f"`replay`, 100 keys, {name}", MILLION, "replay", *arguments, *KEYED, cores=cores
            )
    outputs = ["--checkpoint", folder / "state", "--alerts", folder / "alerts"]
    report("`monitor`, 100 keys, checkpoints", MILLION, "monitor", keyed, *KEYED, *outputs)
    path = logs.write_lines(folder / "small.jsonl", logs.json_lines(300_000, keys=10_000))
    report("`monitor`, 10,000 keys", 300_000, "monitor", path, *KEYED)
    if long:
        path = logs.write_numbers(folder / "numbers.csv", 10 * MILLION)
        report("`replay`, CSV, forest", 10 * MILLION, "replay", path, *FOREST)
        path = logs.write_lines(keyed, logs.json_lines(10 * MILLION, keys=100))
        report("`monitor`, 100 keys", 10 * MILLION, "monitor", path, *KEYED)


def print_alert_delays(folder: Path) -> None:
    print_header("From a line to its alert", "First, ms", "Median, ms", "Worst, ms")
    lines, path = list(logs.json_lines(20_000, keys=20)), folder / "live.jsonl"
    path.touch()
    for name, source in (("Standard input", []), ("`--follow`", [str(path), "--follow"])):
        command = [*COMMAND, "monitor", *source, *KEYED, "--checkpoint", folder / name]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(command, **pipes) as process, path.open("ab") as file:
            writer, delays = file if source else process.stdin, []
            writer.writelines(lines)
            writer.flush()
            time.sleep(5)
            for host in range(20):
                spike = orjson.loads(lines[-1]) | {"host": f"web-{host}", "f0": 1e4}
                start = time.perf_counter()
                writer.write(orjson.dumps(spike) + b"\n")
                writer.flush()
                next(line for line in process.stdout if orjson.loads(line)["event"] == spike)
                delays.append((time.perf_counter() - start) * 1000)
                time.sleep(0.303)
            process.terminate()
            process.communicate()
        print_row([name, delays[0], statistics.median(delays), max(delays)])


def print_monitor() -> None:
    print_header(
        "`Monitor`, µs per event", "`process`", "Lists of 100", "Of 10,000", "pandas frames"
    )
    for name, keys in (("8 numbers", 0), ("With a time and 100 keys", 100)):
        events = list(map(orjson.loads, logs.json_lines(200_000, keys)))
        make = functools.partial(Monitor, seed=0, **({"key": "host", "time": "ts"} if keys else {}))
        process = make().process
        runs = [(lambda part, process=process: [*map(process, part)], events)]
        runs += [(in_blocks(make().process_many, size), events) for size in (100, 10_000)]
        runs += [(make().process_many, pandas.DataFrame(events))]
        print_row([name, *(microseconds_each(run, items, 100_000) for run, items in runs)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_start_up(Path(scratch))
        print_throughput(Path(scratch), long="--long" in sys.argv)
        print_alert_delays(Path(scratch))
    print_monitor()
