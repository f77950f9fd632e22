"""Reading and writing named arrays as HDF5 files, each of which is written once."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import prod
from pathlib import Path

import h5py
import numpy as np

from workbench.core.compression import compresses_well
from workbench.core.errors import WorkbenchError, damage_error, explain_os_errors
from workbench.store.atomic import write_whole

FORMAT = 2  # on each file, since a run that was resumed may hold files of several formats
MOST_BYTES = 2**30
FRAMES = "steps/frames"
NO_FRAMES = (0, 0)
ALL_FRAMES = (0, MOST_BYTES)

_CHUNK_BYTES = 2**20


class Arrays(dict[str, np.ndarray]):
    """A file's datasets by their paths, read-only. Asking for an absent one names the file.

    Attributes:
        path: The file.
        format: The format in which the file was written.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.format = FORMAT

    def __missing__(self, name: str) -> np.ndarray:
        raise damage_error(self.path, f"it has no dataset {name}")

    def require_shape(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        """Return an array, after checking that it has the shape that the run's settings imply."""
        if self[name].shape != shape:
            raise damage_error(
                self.path, f"{name} has shape {self[name].shape}, but the run needs {shape}"
            )
        return self[name]


Upgrade = Callable[[Arrays], None]  # brings the arrays of an older file up to date, in place


def write(path: Path, arrays: Mapping[str, np.ndarray], shuffle: bool = False) -> None:
    """Write a compressed file, whole or not at all. The other arguments are those of `encode`."""
    write_whole(path, encode(arrays, shuffle))


def encode(arrays: Mapping[str, np.ndarray], shuffle: bool = False, quickly: bool = False) -> bytes:
    """Return the bytes of an HDF5 file, built in memory because h5py crashes on a full disk.

    Args:
        arrays: By their paths in the file, such as "weights/input".
        shuffle: Whether to use HDF5's shuffle filter, which suits long columns of floats.
        quickly: Compress lightly, and floats only if that pays, in chunks that `read_blocks` can
            unpack one at a time.
    """
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", libver=("v110", "v110")) as file:  # 1.10 checksums its metadata
        file.attrs["format"] = FORMAT
        for name, array in arrays.items():
            data = np.char.encode(array) if array.dtype.kind == "U" else array
            chunks, level = data.shape, 4  # of gzip
            if quickly:
                rows = min(max(_CHUNK_BYTES // (data[:1].nbytes or 1), 1), len(data))
                chunks = (rows, *data.shape[1:])
                level = int(data.dtype.kind != "f" or compresses_well(data))
            if name == FRAMES:  # other tools can then read one frame without unpacking them all
                chunks = (min(len(data), 8), *data.shape[1:])
            file.create_dataset(
                name,
                data=data,
                chunks=chunks,
                compression=level or None,
                shuffle=shuffle,
                fletcher32=True,
            )
    return buffer.getvalue()


def read(
    path: Path, frames: tuple[int, int] | None = None, upgrade: Upgrade | None = None
) -> Arrays:
    """Read a file's arrays.

    Args:
        path: The file to read.
        frames: None reads everything, and `NO_FRAMES` everything but the frames. Any other pair
            is a start and a stop, and reads only those rows of the frames.
        upgrade: Is given the arrays if the file is of an older format.
    """
    arrays = Arrays(path)
    with _open_file(path) as (file, saved_format):
        arrays.format = saved_format
        for name, dataset in _own_datasets(file).items():
            if frames is None or (frames == NO_FRAMES and name != FRAMES):
                arrays[name] = _read_only(dataset[...])
            elif frames != NO_FRAMES and name == FRAMES:
                arrays[name] = _read_only(dataset[slice(*frames)])
    if upgrade and saved_format < FORMAT:
        upgrade(arrays)
    return arrays


def read_named(path: Path, *names: str) -> Arrays:
    """Read only these datasets, in this order."""
    arrays = Arrays(path)
    with _open_file(path) as (file, _):
        for name, dataset in _own_datasets(file, names).items():
            arrays[name] = _read_only(dataset[...])
    return arrays


def read_blocks(path: Path, name: str, start: int, stop: int) -> Iterator[np.ndarray]:
    """Yield a dataset's rows from `start` to `stop`, one chunk at a time."""
    with _open_file(path) as (file, _):
        dataset = _own_datasets(file, [name])[name]
        rows = (dataset.chunks or dataset.shape)[0]
        for first in range(start - start % rows, stop, rows):
            yield _read_only(dataset[max(first, start) : min(first + rows, stop)])


def read_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    """Return the shape of each of a file's datasets, without reading them."""
    with _open_file(path) as (file, _):
        return {name: dataset.shape or () for name, dataset in _own_datasets(file).items()}


@contextmanager
def _open_file(path: Path) -> Iterator[tuple[h5py.File, int]]:
    """Open an HDF5 file, and yield it with its format."""
    with explain_os_errors(f"read {path}"), path.open("rb") as source:
        try:
            with h5py.File(source, "r") as file:
                yield file, _format_of(file, path)
        except (OSError, KeyError, RuntimeError, TypeError) as error:
            raise damage_error(path, "it is cut short, corrupt or not HDF5") from error
        except ValueError as error:
            raise damage_error(path, error) from error


def _read_only(data: np.ndarray) -> np.ndarray:
    array = np.char.decode(data) if data.dtype.kind == "S" else data
    array.flags.writeable = False
    return array


def _format_of(file: h5py.File, path: Path) -> int:
    """Return a file's format, and refuse a newer one. Files of format 1 do not record theirs."""
    saved_format = int(file.attrs.get("format", 1))
    if saved_format > FORMAT:
        raise WorkbenchError(f"{path} is in format {saved_format}; upgrade workbench to open it")
    return saved_format


def _own_datasets(file: h5py.File, names: Sequence[str] | None = None) -> dict[str, h5py.Dataset]:
    """Return the named datasets, or all, after checking that they are plain arrays of a safe size.

    A colleague's file must not lead us to other files, or declare more than fits in memory.
    """
    if names is None:
        visited: list[str] = []
        file.visit(visited.append)  # follows no links
        datasets = {name: item for name in visited if isinstance(item := file[name], h5py.Dataset)}
    else:
        datasets = {name: _dataset_named(file, name) for name in names}
    for name, dataset in datasets.items():
        if dataset.is_virtual or dataset.external or dataset.dtype.kind not in "biufS":
            raise ValueError(f"{name} is not a plain array stored in the file")
    # A chunk is unpacked whole, and may be far larger than its array.
    sizes = (
        max(map(prod, (dataset.shape or (), dataset.chunks or ()))) * dataset.dtype.itemsize
        for dataset in datasets.values()
    )
    if sum(sizes) > MOST_BYTES:
        raise ValueError("its arrays exceed the limit of 1 GiB")
    return datasets


def _dataset_named(file: h5py.File, name: str) -> h5py.Dataset:
    """Return the dataset at a path such as "steps/hidden", following no links on the way."""
    item = file
    for key in name.split("/"):
        link = item.get(key, getlink=True) if isinstance(item, h5py.Group) else None
        item = item[key] if isinstance(link, h5py.HardLink) else None
    if not isinstance(item, h5py.Dataset):
        raise ValueError(f"it has no dataset {name}")
    return item
