"""What importing the package costs, and what it needs of Python."""

import re
import subprocess
import sys
from pathlib import Path


def run(script, **options):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def test_the_library_loads_nothing_that_only_the_command_the_report_or_spark_needs():
    loaded = run("import sys, streamlof; print(*sys.modules)").split()
    unwanted = {"click", "rich", "jinja2", "pyspark", "pyarrow", "pandas", "prometheus_client"}
    assert "numba" in loaded and not unwanted.intersection(loaded)


def test_no_group_in_a_pattern_is_possessive():
    """Before 3.11.5, as on Debian 12, Python matches `(?:x)*+` wrongly. Write `(?>(?:x)*)`."""
    sources = (Path(__file__).parents[1] / "streamlof").rglob("*.py")
    assert not [
        path for path in sources if re.search(r"\)([*+?]|\d?,\d*\})\+(?!,)", path.read_text())
    ]
