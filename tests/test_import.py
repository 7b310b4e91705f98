"""What importing the package costs, and where its kernels are kept."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import streamlof


def run(script, **options):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def test_the_library_loads_nothing_that_only_the_command_the_report_or_spark_needs():
    loaded = run("import sys, streamlof; print(*sys.modules)").split()
    unwanted = {"click", "rich", "jinja2", "pyspark", "pyarrow", "pandas", "prometheus_client"}
    assert "numba" in loaded and not unwanted.intersection(loaded)


def test_kernels_are_cached_where_the_installation_cannot_be_written_to(tmp_path):
    package = tmp_path / "streamlof"
    source = Path(streamlof.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()  # which, unlike permissions, stops root too
    environment = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    environment.pop("NUMBA_CACHE_DIR", None)
    script = """
import numpy, streamlof.compiled
with streamlof.compiled.on_compile(lambda: print("compiling")):
    streamlof.WindowedIsolationForest().learn_many(numpy.eye(3))
"""
    outputs = [run(script, cwd=tmp_path, env=environment) for _ in range(2)]
    assert outputs == ["compiling\n", ""]
    assert any(not file.is_relative_to(package) for file in tmp_path.rglob("*.nbi"))
