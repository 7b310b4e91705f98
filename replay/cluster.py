"""A Spark cluster of one-core executor processes on the loopback interface."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

LOOPBACK = "127.0.0.1"


@contextlib.contextmanager
def local_cluster(folder: Path, executors: int, java_options: str = "") -> Iterator[Any]:
    """A session that writes only to `folder`, and leaves no process behind."""
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    environment = {
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_HOME": str(_home(folder)),
        "SPARK_LOCAL_DIRS": str(folder),
        "SPARK_LOCAL_HOSTNAME": LOOPBACK,
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_SCALA_VERSION": "2.13",
    }
    settings = {
        "spark.driver.bindAddress": LOOPBACK,
        "spark.driver.extraJavaOptions": java_options,
        "spark.driver.host": LOOPBACK,
        "spark.executor.extraJavaOptions": java_options,
        "spark.locality.wait": "0",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    builder = SparkSession.builder.master(f"local-cluster[{executors},1,1024]").config(map=settings)
    with mock.patch.dict(os.environ, environment):
        session = builder.getOrCreate()
        gateway = SparkContext._gateway
        try:
            yield session
        finally:
            session.stop()
            gateway.shutdown()
            gateway.proc.stdin.close()  # the driver's JVM exits at the end of its input
            gateway.proc.wait()
            SparkContext._gateway = SparkContext._jvm = None


def _home(folder: Path) -> Path:
    """Links to Spark's installation, since the executors' logs are written inside it."""
    import pyspark

    home = folder / "spark"
    home.mkdir(parents=True)
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).with_name(name))
    return home
