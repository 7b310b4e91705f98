"""The kernel cache never runs stale or damaged code, and never stops a start."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import streamlof

KERNEL = """
from streamlof.compiled import Struct, kernel
from streamlof.trial_steps import scaled

class Counter(Struct):
    count: int

    @kernel
    def add(self, more):
        return scaled(self.count + more)
"""
STEPS = """
from streamlof.compiled import step
from streamlof.trial_constants import FACTOR

@step
def scaled(value):
    return FACTOR * value
"""
SCRIPT = """
from streamlof.compiled import on_compile
from streamlof.trial import Counter
with on_compile(lambda: print("compiling")):
    print(Counter().add(7))
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the package with a kernel that compiles quickly."""
    folder, ignore = tmp_path / "streamlof", shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(streamlof.__file__).parent, folder, ignore=ignore)
    for name, source in {"": KERNEL, "_steps": STEPS, "_constants": "FACTOR = 2"}.items():
        (folder / f"trial{name}.py").write_text(source)
    return folder


def run(package, script=SCRIPT, **variables):
    home = {"HOME": str(package.parent), "XDG_CACHE_HOME": str(package.parent / "cache")}
    environment = os.environ | home | variables
    environment.pop("NUMBA_CACHE_DIR", None)
    options = {"cwd": package.parent, "env": environment, "capture_output": True, "text": True}
    process = subprocess.run([sys.executable, "-B", "-c", script], **options)
    return process.stdout.split() or process.stderr


def test_damaged_files_are_compiled_again(package):
    assert run(package) == ["compiling", "14"]
    (index,), (code,) = package.rglob("*.nbi"), package.rglob("*.nbc")
    for file, damage in [
        (index, lambda data: b""),
        (code, lambda data: data[: len(data) // 2]),
        (code, lambda data: data[:2000] + bytes(500) + data[2500:]),
    ]:
        file.write_bytes(damage(file.read_bytes()))
        assert run(package) == ["compiling", "14"]
    assert run(package) == ["14"]


def test_an_edited_constant_is_compiled_again_even_if_the_cache_write_then_fails(package):
    run(package)
    (code,) = package.rglob("*.nbc")
    old = code.read_bytes()
    (package / "trial_constants.py").write_text("FACTOR = 3")
    assert run(package) == ["compiling", "21"]
    code.write_bytes(old)
    assert run(package) == ["compiling", "21"]


def test_kernels_are_cached_where_the_installation_cannot_be_written_to(package):
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()  # which, unlike permissions, stops root too
    assert [run(package), run(package)] == [["compiling", "14"], ["14"]]


def test_a_disabled_compiler_is_a_clear_error(package):
    errors = run(package, "import streamlof; streamlof.IncrementalLOF()", NUMBA_DISABLE_JIT="1")
    assert errors.endswith("unset NUMBA_DISABLE_JIT\n")
