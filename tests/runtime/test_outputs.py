"""An alerts file holds each alert once, wherever the last run was cut off."""

import os

import pytest

from streamlof.runtime.outputs import open_output

LINES = [b'{"row":1}\n', b'{"row":22}\n', b'{"row":333}\n']
WHOLE = b"".join(LINES)


def resume(path, content, resume_at, lines):
    path.write_bytes(content)
    alerts = open_output(str(path), resume_at)
    for line in lines:
        alerts.write([line])
    position = alerts.position
    os.close(alerts.descriptor)
    return path.read_bytes(), position


@pytest.mark.parametrize("cut", range(len(LINES[0]), len(WHOLE) + 1))
def test_a_run_cut_off_at_any_byte_is_completed(tmp_path, cut):
    assert resume(tmp_path / "a", WHOLE[:cut], len(LINES[0]), LINES[1:]) == (WHOLE, len(WHOLE))


def test_a_checkpoint_taken_while_catching_up_points_at_the_next_alert(tmp_path):
    assert resume(tmp_path / "a", WHOLE, 0, LINES[:1]) == (WHOLE, len(LINES[0]))


def test_alerts_that_do_not_come_again_are_kept(tmp_path):
    assert resume(tmp_path / "a", WHOLE + b'{"ro', 0, [b"{}\n"])[0] == WHOLE + b"{}\n"


@pytest.mark.parametrize("resume_at", [None, 1000])
def test_another_file_is_appended_to(tmp_path, resume_at):
    assert resume(tmp_path / "a", WHOLE, resume_at, LINES)[0] == WHOLE * 2


def test_lines_that_come_again_in_another_order_are_not_repeated(tmp_path):
    assert resume(tmp_path / "a", WHOLE, 0, [b"{}\n", *LINES[::-1]])[0] == WHOLE + b"{}\n"
