"""What importing the package costs."""

import subprocess
import sys


def run(script, **options):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def test_the_library_loads_nothing_that_only_the_command_the_report_or_spark_needs():
    loaded = run("import sys, streamlof; print(*sys.modules)").split()
    unwanted = {"click", "rich", "jinja2", "pyspark", "pyarrow", "pandas", "prometheus_client"}
    assert "numba" in loaded and not unwanted.intersection(loaded)
