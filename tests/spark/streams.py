"""Input for the Spark tests, and ways to run it. As a script, a driver that is to be killed."""

import itertools
import os
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from replay.cluster import local_cluster
from streamlof import Monitor
from streamlof.spark import score_stream

QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
START = 1_699_160_000  # shortly before New York's clocks went back an hour
VERDICT = ["score", "severity", "alert", "incident"]


def monitor(**settings):
    return Monitor(**{"key": "host", "time": "ts", "seed": 0} | settings)


def events(count=3000):
    """Three hosts with a spike each, at different times, in order of `id`."""
    random = np.random.default_rng(0)
    latency = random.normal(50, 5, count)
    latency[-300::100] = 500
    return pa.table(
        {
            "id": np.arange(count),
            "host": np.resize(["a", "b", "c"], count),
            "ts": START + 2.5 * np.arange(count),
            "latency": latency,
            "load": pa.array(random.integers(0, 100, count), mask=random.random(count) < 0.05),
            "method": random.choice(["GET", "PUT"], count),
        }
    )


def shuffled(table):
    return table.take(np.random.default_rng(1).permutation(len(table)))


def cut(table, *cuts):
    bounds = itertools.pairwise([0, *cuts, len(table)])
    return [shuffled(table[start:end]) for start, end in bounds]


def write(folder, *tables):
    """Add a file for each table, dated so that a stream reads them in this order."""
    (folder / "in").mkdir(parents=True, exist_ok=True)
    for number, table in enumerate(tables, len(list((folder / "in").iterdir()))):
        path = folder / "in" / f"{number}.parquet"
        parquet.write_table(table, path)
        os.utime(path, (START + number, START + number))


def run_static(spark, folder, monitor, **options):
    frame = spark.read.parquet(str(folder / "in"))
    return score_stream(frame, monitor, **options).toArrow().sort_by("id")


def run_stream(spark, folder, monitor, files_per_batch=1, **options):
    """Score the files that the checkpoint has not seen, and return the finished query."""
    source = str(folder / "in")
    reader = spark.readStream.schema(spark.read.parquet(source).schema)
    frame = reader.option("maxFilesPerTrigger", files_per_batch).parquet(source)
    query = (
        score_stream(frame, monitor, **options)
        .writeStream.option("checkpointLocation", str(folder / "checkpoint"))
        .trigger(availableNow=True)
        .start(str(folder / "out"))
    )
    assert query.awaitTermination(300)
    return query


def output(spark, folder):
    return spark.read.parquet(str(folder / "out")).toArrow().sort_by("id")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with local_cluster(folder / "cluster", 2, QUICK_START) as spark:
        run_stream(spark, folder, monitor())
