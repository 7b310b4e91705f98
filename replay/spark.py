"""Spark beside the plain process, and the cost of state: python -m replay.spark [--help].

Each figure is the median over micro-batches, after a first one that fills the keys' windows.
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from replay.cluster import local_cluster
from replay.streams import mixture
from replay.tables import print_header, print_row
from replay.timing import seconds
from streamlof import Monitor
from streamlof.spark import score_stream
from streamlof.spark.scoring import freeze, thaw

FIELDS = 4
FILES = 2  # in each micro-batch, so that two executors share the reading
RUNS = 3
TARGET_RATE, TARGET_KEYS, TARGET_TRIGGER = 1_000_000, 100_000, 60


def new_monitor() -> Monitor:
    return Monitor(key="host", time="time", seed=0)


def micro_batches(keys: int, events_per_key: int) -> list[pa.Table]:
    """One to warm up, RUNS large ones, and RUNS with one event for each key."""
    sizes = [keys * events_per_key] * (1 + RUNS) + [keys] * RUNS
    numbers = np.arange(sum(sizes))
    table = pa.table(
        {
            "host": pa.array([f"host-{key}" for key in range(keys)]).take(numbers % keys),
            "time": 1.7e9 + numbers / keys,
            **{f"f{n}": values for n, values in enumerate(mixture(len(numbers), FIELDS).T)},
        }
    )
    return list(map(table.slice, np.cumsum(sizes) - sizes, sizes))


def of_key(batch: pa.Table, key: int, keys: int) -> pa.Table:
    return batch.take(np.arange(key, len(batch), keys))


def plain_seconds(batches: list[pa.Table], keys: int) -> float:
    """For a large batch on one core, grouped by key beforehand: the monitor's fastest input."""
    monitor = new_monitor()
    grouped = [pa.concat_tables(of_key(b, key, keys) for key in range(keys)) for b in batches]
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    times = [seconds(monitor.process_many, batch) for batch in grouped[: 1 + RUNS]]
    os.sched_setaffinity(0, cores)
    return statistics.median(times[1:])


def spark_seconds(batches: list[pa.Table], executors: int, folder: Path) -> list[float]:
    """For a large micro-batch, for one with an event for each key, and for one with two events."""
    source = folder / "events"
    source.mkdir(parents=True)
    last = batches[-1]
    for number, batch in enumerate([*batches, *[last[:FILES]] * RUNS]):
        for part, rows in enumerate(np.array_split(np.arange(len(batch)), FILES)):
            path = source / f"{number}-{part}.parquet"
            parquet.write_table(batch.take(rows), path)
            os.utime(path, (1e9 + number, 1e9 + number))
    with local_cluster(folder, executors) as spark:
        reader = spark.readStream.schema(spark.read.parquet(str(source)).schema)
        frame = reader.option("maxFilesPerTrigger", FILES).parquet(str(source))
        writer = score_stream(frame, new_monitor()).writeStream.format("noop")
        writer = writer.option("checkpointLocation", str(folder / "checkpoint"))
        query = writer.trigger(availableNow=True).start()
        query.awaitTermination()
        times = [progress.batchDuration / 1e3 for progress in query.recentProgress[1:]]
    return np.median(np.reshape(times, (3, RUNS)), axis=1).tolist()


def state_cost(batches: list[pa.Table], keys: int) -> tuple[int, float]:
    """One key's bytes, and the seconds to load and save them."""
    monitor = new_monitor()
    monitor.process_many(pa.concat_tables(of_key(batch, 0, keys) for batch in batches))
    size, frozen = freeze(monitor)
    return len(frozen), seconds(lambda: [freeze(thaw(size, frozen)) for _ in range(100)]) / 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keys", type=int, default=200)
    parser.add_argument("--events", type=int, default=10_000, help="per key and large micro-batch")
    options = parser.parse_args()
    keys, size = options.keys, options.keys * options.events
    batches = micro_batches(keys, options.events)

    plain = plain_seconds(batches, keys)
    state_bytes, state_seconds = state_cost(batches, keys)
    with tempfile.TemporaryDirectory() as folder:
        one, each_key, fixed = spark_seconds(batches, 1, Path(folder, "one"))
        two, *_ = spark_seconds(batches, 2, Path(folder, "two"))

    print_header(f"Micro-batches of {size:,} events", "Events a second", "Times the plain rate")
    for name, taken in [("Plain process", plain), ("One executor", one), ("Two executors", two)]:
        print_row([name, size / taken, plain / taken])

    per_event, per_key = (one - each_key) / (size - keys), (each_key - fixed) / (keys - FILES)
    keys_a_second = TARGET_KEYS / TARGET_TRIGGER
    print_header("Quantity", "Value")
    print_row(["Two executors against one", one / two])
    print_row(["e: an event, in µs", per_event * 1e6])
    print_row(["k: an active key, in ms", per_key * 1e3])
    print_row(["Loading and saving its monitor, in ms", state_seconds * 1e3])
    print_row(["s: its state, in kB", state_bytes / 1e3])
    print_row(["An almost empty micro-batch, in s", fixed])

    target = f"R = {TARGET_RATE:,}, K = {TARGET_KEYS:,}, T = {TARGET_TRIGGER}"
    print_header("Need", target)
    print_row(["Busy cores", TARGET_RATE * per_event + keys_a_second * per_key])
    print_row(["State, in GB", TARGET_KEYS * state_bytes / 1e9])
    print_row(["Checkpoint writes, in MB/s", keys_a_second * state_bytes / 1e6])


if __name__ == "__main__":
    main()
