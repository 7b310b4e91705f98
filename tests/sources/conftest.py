from functools import partial

import pytest

from tests.sources.samples import read_all


@pytest.fixture
def load(tmp_path):
    """Reads some content from a file whose name says nothing about its format."""
    return partial(read_all, tmp_path / "input.dat")
