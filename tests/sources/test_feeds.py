"""A followed file gives each line once, whatever log rotation does to it."""

import copy
import gzip
import os
import shutil

import pytest

from streamlof.sources.following import FileFeed
from streamlof.sources.options import Options
from streamlof.sources.stream import Stream


class Log:
    """A CSV log of the numbers 0, 1, 2 and so on, and a follower that can be restarted."""

    def __init__(self, path):
        self.path = path
        self.written = 0
        self.seen, self.bad, self.notes = [], [], []
        self.stream = Stream(Options())
        self.write(50)
        self.restart()
        self.catch_up()

    def write(self, count, path=None):
        with (path or self.path).open("a") as file:
            file.write("" if file.tell() else "n,twice\n")
            file.writelines(f"{n},{2 * n}\n" for n in range(self.written, self.written + count))
            file.flush()
            self.written += count
            os.utime(file.fileno(), (self.written, self.written))

    def append(self, text):
        with self.path.open("a") as file:
            file.write(text)

    def rotated(self, suffix):
        return self.path.with_name(self.path.name + suffix)

    def restart(self):
        self.stream = copy.deepcopy(self.stream)  # as a checkpoint has it
        self.chunks = iter(FileFeed(self.path, self.stream.position, True, self.notes.append))

    def catch_up(self):
        while (chunk := next(self.chunks)).data:
            for block in self.stream.take(chunk):
                self.seen += [event["n"] for event in block.events]
                self.bad += [(bad.line, bad.cause) for bad in block.bad]


@pytest.fixture
def log(tmp_path):
    log = Log(tmp_path / "events.csv")
    yield log
    log.chunks.close()


def rename(log):
    log.path.rename(log.rotated(".1"))


def rename_twice(log):
    log.path.rename(log.rotated(".2"))
    log.write(5)
    rename(log)


def copy_and_truncate(log):
    shutil.copy2(log.path, log.rotated(".1"))
    log.path.write_text("")


def compress(log):
    log.rotated("-20240131.gz").write_bytes(gzip.compress(log.path.read_bytes()))
    log.path.unlink()


@pytest.mark.parametrize("while_down", [False, True])
@pytest.mark.parametrize("rotate", [rename, rename_twice, copy_and_truncate, compress])
def test_rotation_loses_and_repeats_nothing(log, rotate, while_down):
    log.write(3, log.rotated(".7"))
    os.utime(log.rotated(".7"), (1, 1))
    log.written -= 3
    log.write(5)
    rotate(log)
    log.write(200)
    if while_down:
        log.restart()
    log.catch_up()
    assert (log.seen, log.bad, log.notes) == (list(range(log.written)), [], [])


def test_the_old_file_is_read_until_the_writer_moves_on(log):
    rename(log)
    log.catch_up()
    log.path.touch()
    log.catch_up()
    log.write(5, log.rotated(".1"))
    log.catch_up()
    log.write(1)
    log.catch_up()
    assert log.seen == list(range(56))


@pytest.mark.parametrize("regrown", [1, 500])
def test_truncation_starts_again_and_drops_the_half_line(log, regrown):
    log.append("50,1")
    log.catch_up()
    log.path.write_text("")
    log.write(regrown)
    log.catch_up()
    assert (log.seen, log.bad) == (list(range(50 + regrown)), [(52, "cut off")])
    assert "no longer holds" in log.notes[0]


def test_half_a_line_waits_for_the_rest_even_over_a_restart(log):
    log.append("5")
    log.catch_up()
    log.restart()
    log.append("0,100\n")
    log.catch_up()
    assert (log.seen, log.bad) == (list(range(51)), [])


def test_the_next_file_may_have_other_columns(log):
    rename(log)
    log.append("TWICE,n,more\n100,50,1\n")
    log.catch_up()
    assert (log.seen, log.bad) == (list(range(51)), [])


def test_a_neighbour_with_a_number_in_its_name_is_no_rotation(log):
    rename(log)
    log.write(3, log.path.with_name("events-2.csv"))
    log.written -= 3
    log.write(5)
    log.catch_up()
    assert log.seen == list(range(55))


def test_a_writer_that_keeps_its_place_after_truncation_loses_no_line(log):
    size = log.path.stat().st_size
    copy_and_truncate(log)
    log.append("\0" * size + "50,100\n")
    log.catch_up()
    assert (log.seen, log.bad) == (list(range(51)), [])


def test_a_copy_that_lacks_the_last_lines_read_is_not_read_again(log):
    shutil.copy(log.path, log.rotated(".1"))
    log.write(5)
    log.catch_up()
    log.path.write_text("")
    log.write(5)
    log.catch_up()
    assert (log.seen, log.notes) == (list(range(60)), [])


def test_what_cannot_be_found_is_reported_and_later_files_are_read(log):
    log.write(5)
    log.path.unlink()
    log.write(5, log.rotated(".1"))
    log.write(5)
    log.restart()
    log.catch_up()
    assert log.seen == [*range(50), *range(55, 65)] and "lost" in log.notes[0]
