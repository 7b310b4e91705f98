import subprocess

import pytest

from tests.runtime.processes import COMMAND
from tests.runtime.receivers import Hook


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts the command in an empty folder, and leaves no process behind."""
    monkeypatch.chdir(tmp_path)
    processes = []

    def start(*arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes.append(subprocess.Popen([*COMMAND, *arguments], **pipes | options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def hook():
    hook = Hook()
    yield hook
    hook.stop()
