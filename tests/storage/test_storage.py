import errno
import json
import os
import pickle
import zlib
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamlof.monitor import Cause
from streamlof.storage import StateError, dumps, load, loads, save
from streamlof.storage.atomic import remove_partial_saves


def forged(tree, arrays=b"", version=2):
    """A file with a right checksum, built from the documented layout."""
    manifest = json.dumps(tree).encode()
    sizes = len(manifest).to_bytes(8, "little") + len(arrays).to_bytes(8, "little")
    body = b"\x89streamlof\r\n" + version.to_bytes(4, "little") + sizes + manifest + arrays
    return body + zlib.crc32(body).to_bytes(4, "little")


scalars = (
    st.none()
    | st.booleans()
    | st.integers(-(2**200), 2**200)
    | st.floats()
    | st.text()
    | st.sampled_from(["\udcff", "array", timedelta(-3, 5, 7), np.float32(0.1), np.int64(3)])
)
trees = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(st.integers() | st.text() | st.tuples(st.none(), st.text()), inner)
        | st.builds(Cause, inner, inner, inner, inner)
    ),
    max_leaves=12,
)


@given(trees)
def test_a_tree_comes_back_with_its_values_types_and_order(tree):
    assert repr(loads(dumps(tree))) == repr(tree)


RECORD = [("count", "i1"), ("sums", "f8", (2,)), ("inner", [("name", "U3")])]
ARRAYS = [
    np.arange(12.0).reshape(3, 4),
    np.arange(12.0).reshape(3, 4).T,
    np.arange(24, dtype=">i4").reshape(4, 6)[::2, ::-3],
    np.empty((0, 5)),
    np.array(True),
    np.array(["2024-01-02"], "datetime64[ms]"),
    np.frombuffer(b"read only", np.uint8),
    np.array([(1, (2, 3), ("abc",))], np.dtype(RECORD)),
    np.array([(1, (2, 3), ("abc",))], np.dtype(RECORD, align=True)),
]


def test_arrays_come_back_writable_with_their_dtype_and_layout(tmp_path):
    save(ARRAYS * 2, tmp_path / "state")
    for before, after in zip(ARRAYS * 2, load(tmp_path / "state"), strict=True):
        np.testing.assert_array_equal(after, before, strict=True)
        assert after.flags.writeable and after.flags.owndata
        assert after.flags.fnc == before.flags.fnc
        assert after.dtype.isalignedstruct == before.dtype.isalignedstruct


def test_the_documented_layout_loads():
    tree = {"dict": [[1], [{"array": ["<i2", [2], "C"]}]]}
    assert loads(forged(tree, b"\x01\x00\x02\x00"))[1].tolist() == [1, 2]


def test_every_changed_byte_and_every_truncation_is_refused():
    good = dumps({"window": np.arange(5.0), "seen": 5})
    for at in range(len(good)):
        for bad in (good[:at], good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :], good + b"\0"):
            with pytest.raises(StateError):
                loads(bad)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (pickle.dumps([1]), "not a streamlof state file"),
        (forged(None, version=3), "version 3.*upgrade"),
        (forged(None)[:-1], "damaged"),
        (forged({"object": ["collections.Counter", None]}), "does not have"),
        (forged({"array": ["O", [1], "C"]}, bytes(8)), "Python objects"),
        (forged({"array": ["<f8", [10**12], "C"]}), "more data than it holds"),
        (forged({"set": []}), "unknown kind"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, data, cause):
    (tmp_path / "model").write_bytes(data)
    with pytest.raises(StateError, match=f"model .*{cause}"):
        load(tmp_path / "model")


def cycle():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("value", "cause"),
    [([cycle], "function"), (np.array([None]), "Python objects"), (cycle(), "itself")],
)
def test_what_cannot_be_stored_is_refused_and_the_old_file_stays(tmp_path, value, cause):
    save("old", tmp_path / "state")
    with pytest.raises(StateError, match=cause):
        save(value, tmp_path / "state")
    assert load(tmp_path / "state") == "old"


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    save("old", tmp_path / "state")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*/state'"):
        save("new", tmp_path / "state")
    assert load(tmp_path / "state") == "old"
    assert [path.name for path in tmp_path.iterdir()] == ["state"]


def test_saving_keeps_links_and_permissions(tmp_path):
    save("old", tmp_path / "state")
    (tmp_path / "state").chmod(0o600)
    (tmp_path / "link").symlink_to("state")
    save("new", tmp_path / "link")
    assert load(tmp_path / "state") == "new"
    assert (tmp_path / "state").stat().st_mode & 0o777 == 0o600


def test_only_a_regular_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="not a regular file"):
        save(1, tmp_path / "pipe")


def test_partial_saves_of_one_path_are_removed(tmp_path):
    for name in ["s[1]", ".s[1].0a1b2c3d.partial", ".s[1].old.0a1b2c3d.partial"]:
        (tmp_path / name).touch()
    remove_partial_saves(tmp_path / "s[1]")
    assert {path.name for path in tmp_path.iterdir()} == {"s[1]", ".s[1].old.0a1b2c3d.partial"}
