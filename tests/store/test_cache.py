"""The cache of files that were read lately."""

import numpy as np
import pytest
from cachetools import LRUCache

from workbench.store import cache, hdf5


@pytest.fixture(autouse=True)
def small_cache(monkeypatch):
    """It holds 8,000 bytes, and four files."""
    monkeypatch.setattr(cache, "_MOST_BYTES", 8000)
    monkeypatch.setattr(cache, "_MOST_FILES", 4)
    monkeypatch.setattr(cache, "_cache", LRUCache(8000, getsizeof=cache._size_of))


def written(path, size):
    hdf5.write(path, {"x": np.zeros(size, "u1")})
    return path


def read(path):
    return cache.read_if_changed(hdf5.read, path)


@pytest.mark.parametrize("size", [10, 20_000], ids=["small", "larger than the cache"])
def test_an_unchanged_file_is_read_once(size, tmp_path):
    path = written(tmp_path / "a.h5", size)
    assert read(path) is read(path)


def test_a_replaced_file_is_read_again(tmp_path):
    read(written(tmp_path / "a.h5", 10))
    assert len(read(written(tmp_path / "a.h5", 11))["x"]) == 11


@pytest.mark.parametrize("sizes", [[10] * 4, [7000]], ids=["many files", "many bytes"])
def test_the_oldest_file_makes_room(sizes, tmp_path):
    oldest = read(written(tmp_path / "oldest.h5", 10))
    for number, size in enumerate(sizes):
        read(written(tmp_path / f"{number}.h5", size))
    assert read(tmp_path / "oldest.h5") is not oldest
