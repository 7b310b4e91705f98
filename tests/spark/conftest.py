import os
import shutil
from pathlib import Path

import pytest

from replay.cluster import local_cluster
from tests.spark.streams import QUICK_START


@pytest.fixture(scope="package")
def spark(tmp_path_factory):
    pytest.importorskip("pyspark", reason="the Spark tests need pyspark: install streamlof[spark]")
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(Path(home, "bin", "java") if home else "java"):
        pytest.skip("the Spark tests need Java 17 or later")
    with local_cluster(tmp_path_factory.mktemp("cluster"), 2, QUICK_START) as session:
        session.conf.set("spark.sql.session.timeZone", "America/New_York")
        yield session
