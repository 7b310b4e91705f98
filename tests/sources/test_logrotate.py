"""Debian's logrotate, beside a program that keeps writing and a follower that is killed."""

import copy
import gzip
import lzma
import random
import subprocess
import threading
import time

import pytest

from streamlof.sources.following import FileFeed
from streamlof.sources.options import Options
from streamlof.sources.stream import Stream
from tests.sources.test_servers import needs

DATED = "dateext\ndateformat -%Y%m%d{0:04}"
XZ = "compress\ncompresscmd /usr/bin/xz\ncompressext .xz"
KINDS = {
    "create": "create",
    "compress": "compress",
    "delaycompress": "compress\ndelaycompress",
    "copytruncate": "copytruncate",
    "copytruncate and compress": "copytruncate\ncompress",
    "dateext": f"{DATED}\ncompress",
    "olddir": "olddir old\ncreateolddir\ncompress",
    "xz": XZ,
}


class Writer(threading.Thread):
    """Opens the log for each line, so it never writes to a file that has been compressed."""

    def __init__(self, path):
        super().__init__(daemon=True)
        self.path, self.count, self.is_stopped = path, 0, False

    def run(self):
        while not self.is_stopped:
            with self.path.open("a") as file:
                file.write(f'{{"n": {self.count}, "pad": "{"x" * (self.count % 50)}"}}\n')
            self.count += 1
            time.sleep(0.0003)


class Follower:
    """After a kill it goes back to its last checkpoint, as the command does."""

    def __init__(self, path):
        self.path, self.notes, self.saved = path, [], (Stream(Options()), 0)
        self.seen, self.chunks = [], None
        self.restart()

    def restart(self):
        if self.chunks:
            self.chunks.close()
        self.stream, self.seen = copy.deepcopy(self.saved[0]), self.seen[: self.saved[1]]
        self.chunks = iter(FileFeed(self.path, self.stream.position, True, self.notes.append))

    def step(self):
        if (chunk := next(self.chunks)).data:
            self.seen += [event["n"] for block in self.stream.take(chunk) for event in block.events]

    def save(self):
        self.saved = copy.deepcopy(self.stream), len(self.seen)


def rotate(folder, directives, number):
    (folder / "conf").write_text(
        f"{folder}/app.log {{\nrotate 300\n{directives.format(number)}\n}}"
    )
    (folder / "conf").chmod(0o644)
    return subprocess.Popen([needs("logrotate"), "-f", "-s", folder / "status", folder / "conf"])


def on_disk(folder):
    openers = {b"\x1f": gzip.open, b"\xfd": lzma.open}
    for path in folder.rglob("app.log*"):
        with openers.get(path.read_bytes()[:1], open)(path, "rt") as file:
            yield from (int(line.split()[1][:-1]) for line in file if line.endswith("}\n"))


def rotations(folder, settings, seed):
    """What the follower saw, what is on the disk in the end, and what it reported."""
    rng, path = random.Random(seed), folder / "app.log"
    writer = Writer(path)
    writer.start()
    while writer.count < 50:
        time.sleep(0.01)
    follower = Follower(path)
    follower.step()
    follower.save()
    for number, directives in enumerate(settings):
        is_down = rng.random() < 0.4
        with rotate(folder, directives, number) as process:
            while process.poll() is None:
                time.sleep(0.001) if is_down else follower.step()
                follower.save() if rng.random() < 0.3 else None
        assert process.returncode == 0
        follower.restart() if is_down else None
        start = writer.count
        while writer.count < start + 20:
            time.sleep(0.001)
    writer.is_stopped = True
    writer.join()
    deadline = time.monotonic() + 30
    while follower.seen[-1] != writer.count - 1 and time.monotonic() < deadline:
        follower.step()
    follower.chunks.close()
    return follower.seen, set(on_disk(folder)), follower.notes


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gives_each_line_once(tmp_path, kind):
    seen, kept, notes = rotations(tmp_path, [KINDS[kind]] * 8, seed=1)
    assert seen == sorted(set(seen)) and kept <= set(seen) and notes == []


def test_two_hundred_mixed_rotations_with_kills(tmp_path):
    """Each has a name of its own, or logrotate would write over those of other settings."""
    kinds = random.Random(0).choices(list(KINDS.values()), k=200)
    seen, kept, notes = rotations(tmp_path, [f"{kind}\n{DATED}" for kind in kinds], seed=0)
    assert seen == sorted(set(seen)) and kept <= set(seen) and notes == []
