"""The commands as whole processes, and the monitor in Python: python -m replay.commands LOGS.

LOGS is a folder with `access/access.log`, in the combined format, and `loghub/HDFS_2k.log`.
It needs Linux, to pin a process to one core.
"""

import functools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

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
ACCESS_TIME = r"(?<=\[)[^\]]+", "%d/%b/%Y:%H:%M:%S %z"
HDFS_TIME = r"^\d{6} \d{6}", "%y%m%d %H%M%S"
# A process starts with its parent's peak memory, so the command is the child of a small one.
MEASURED = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
)


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost(*words: object, cores: int = 1) -> Cost:
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    start = time.perf_counter()
    used = subprocess.check_output(
        [sys.executable, "-c", MEASURED, *map(str, words)],
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    return Cost(time.perf_counter() - start, *map(float, used.split()))


def report(name: str, events: int, *arguments: object, cores: int = 1) -> None:
    taken, _, megabytes = cost(*COMMAND, *arguments, cores=cores)
    print_row([name, f"{events:,}", cores, taken, events / taken, megabytes])


def print_against_goaccess(access: Path, folder: Path) -> None:
    print_header("Lines", "`replay`, CPU seconds", "GoAccess", "Times faster")
    for count in (3000, 300_000, 1_500_000):
        log = logs.write_lines(folder / "access.log", logs.repeated(access, count, *ACCESS_TIME))
        if not shutil.which("goaccess"):
            print_row([f"{count:,}", "", "missing", ""])
            continue
        peer = ["goaccess", log, "--log-format=COMBINED", "-o", folder / "report.json"]
        turns = [
            [cost(*each).cpu_seconds for each in ([*COMMAND, "replay", log], peer)] for _ in "123"
        ]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        print_row([f"{count:,}", ours, theirs, theirs / ours])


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


def print_throughput(real: Path, folder: Path) -> None:
    def written(lines: Iterator[bytes]) -> Path:
        return logs.write_lines(folder / "events", lines)

    table = logs.write_numbers(folder / "numbers.csv", MILLION)
    for detector in ("hybrid", "iforest"):  # so that no timed run compiles
        cost(*COMMAND, "replay", folder / "tiny.csv", "--detector", detector)
    print_header("Command", "Events", "Cores", "Seconds", "Events a second", "Peak MB")
    report("`replay`, CSV", 1000, "replay", folder / "tiny.csv")
    report("`replay`, CSV", MILLION, "replay", table)
    report(
        "The same with the forest and `--scores`",
        MILLION,
        "replay",
        table,
        *FOREST,
        "--scores",
        folder / "out",
    )
    report(
        "`replay`, Parquet",
        MILLION,
        "replay",
        logs.write_numbers(folder / "numbers.parquet", MILLION),
    )
    report("`replay`, JSON Lines", MILLION, "replay", written(logs.json_lines(MILLION)))
    for count in (10_000, 100_000):
        text = logs.repeated(real / "loghub/HDFS_2k.log", count, *HDFS_TIME)
        report("`replay`, text log", count, "replay", written(text))
        report("`replay`, logfmt", count, "replay", written(logs.logfmt_lines(count)))
    for kinds in (1, 50):
        path = written(logs.kinds_of_event(100_000, kinds))
        report(
            f"`replay`, JSON Lines, kinds of event: {kinds}",
            100_000,
            "replay",
            path,
            "--time",
            "ts",
        )
    for name, in_turn in (("series", True), ("logs", False)):
        path = written(logs.json_lines(MILLION, 100, in_turn))
        for cores in (1, 2):
            report(f"`replay`, 100 keys, {name}", MILLION, "replay", path, *KEYED, cores=cores)
    outputs = ["--checkpoint", folder / "state", "--alerts", folder / "alerts"]
    report("`monitor`, 100 keys", MILLION, "monitor", path, *KEYED)
    report("The same with checkpoints", MILLION, "monitor", path, *KEYED, *outputs)
    report(
        "`monitor`, 10,000 keys",
        MILLION,
        "monitor",
        written(logs.json_lines(MILLION, 10_000)),
        *KEYED,
    )
    path, bound = written(logs.many_categories(30_000)), ["--checkpoint-every", 1, "--max-memory"]
    for mebibytes in (16, 256):
        options = [*KEYED, "--checkpoint", folder / f"state-{mebibytes}", *bound, mebibytes]
        report(
            f"`monitor`, 80 fields, `--max-memory {mebibytes}`", 30_000, "monitor", path, *options
        )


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
        print_against_goaccess(Path(sys.argv[1], "access/access.log"), Path(scratch))
        print_throughput(Path(sys.argv[1]), Path(scratch))
        print_alert_delays(Path(scratch))
    print_monitor()
