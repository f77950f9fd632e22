"""Finding episodes in other tools' files: Minari datasets, and .npz or HDF5 files of arrays."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from math import prod
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from workbench.core.episodes import MOST_EPISODE_BYTES, Episodes, too_large_episode
from workbench.core.errors import WorkbenchError, damaged, explaining
from workbench.core.files import read_json
from workbench.store.importers import archives
from workbench.store.importers.episode_arrays import EpisodeReader, has_episodes
from workbench.store.importers.episode_layouts import Table

_MINARI = "main_data.hdf5"
_SUFFIXES = (".npz", ".h5", ".hdf5", ".hdf")
_NOTES = (".json", ".md", ".yaml", ".yml", ".toml", ".py")  # may lie beside episodes
_MOST_NPZ_BYTES = 4 * 2**30  # it is read whole
_MOST_HDF5_BYTES = 64 * 2**30
_MOST_EPISODES = 100_000
_EPISODE_GROUP = r"(?:data/)?(?:episode|ep|traj|trajectory|demo)?[ _-]?\d+"
_MINARIS_OWN = re.compile(r"id$|total_steps$|rewards_|options/")


class Dataset:
    """The episodes in some files.

    Attributes:
        env: The id of their environment, if the files give it.
        signals: The names of the further numbers of each step, once `episodes` has been read.
        remarks: Sentences on what was assumed or left out, likewise.
    """

    def __init__(self, files: list[Path]) -> None:
        self.env = _minari_env(files[0])
        self._files = files
        self._reader = EpisodeReader()
        self.signals = self._reader.signals
        self.remarks = self._reader.remarks

    def episodes(self) -> Iterator[Episodes]:
        """One by one. Only an .npz file is read whole."""
        count = 0
        for file in self._files:
            with _tables_in(file, self.remarks) as tables:
                for table, facts in tables:
                    for episode in self._reader.episodes(file, table, facts):
                        if (count := count + 1) > _MOST_EPISODES:
                            raise WorkbenchError(f"{file} has over {_MOST_EPISODES:,} episodes")
                        yield episode


def dataset_in(path: Path) -> Dataset | None:
    """None unless the file, or all the data in the folder, is episodes."""
    if not path.is_dir():
        return Dataset([path]) if path.is_file() and _holds_episodes(path) else None
    for folder in (path, path / "data"):
        if (folder / _MINARI).is_file():
            return Dataset([folder / _MINARI])
        if (folder / "metadata.json").is_file() and (folder / "0" / "part-0.arrow").is_file():
            raise WorkbenchError(f"{path} is a Minari dataset in Arrow format; save it as hdf5")
    with explaining(f"read {path}"):
        entries = [entry for entry in path.iterdir() if not entry.name.startswith(".")]
    files = [entry for entry in entries if entry.suffix.lower() not in _NOTES]
    if not files or any(file.suffix.lower() not in _SUFFIXES for file in files):
        return None
    files.sort(key=lambda file: (len(file.name), file.name))
    return Dataset(files) if _holds_episodes(files[0]) else None


def _holds_episodes(path: Path) -> bool:
    """By the names and shapes alone. What is wrong with any other file, the log reader says."""
    with suppress(WorkbenchError):
        if h5py.is_hdf5(path):
            with _tables_in(path, {}, checked=False) as tables:
                return has_episodes({name: array.shape for name, array in tables[0][0].items()})
        with archives.opened(path) as archive:
            headers = archives.array_headers(path, archive)
        return has_episodes({name: shape for name, (shape, _) in headers.items()})
    return False


@contextmanager
def _tables_in(
    path: Path, remarks: dict[str, None], checked: bool = True
) -> Iterator[list[tuple[Table, Mapping[str, Any]]]]:
    """Its arrays by name, with any attributes: once, or for each group that is one episode."""
    if not h5py.is_hdf5(path):
        yield [(_npz_arrays(path), {})]
        return
    with explaining(f"read {path}"), path.open("rb") as source:
        try:
            with h5py.File(source, "r") as file:
                yield _hdf5_tables(path, file, remarks, checked)
        except (OSError, KeyError, RuntimeError) as error:
            raise damaged(path, "it is cut short, corrupt or uses a filter that we lack") from error


def _npz_arrays(path: Path) -> Table:
    with archives.opened(path) as archive:
        headers = archives.array_headers(path, archive)
        size = sum(prod(shape) * dtype.itemsize for shape, dtype in headers.values())
        if size > _MOST_NPZ_BYTES:
            raise WorkbenchError(
                f"{path} holds {size / 2**30:.0f} GiB once unpacked; the limit is 4 GiB, "
                "and 64 GiB for HDF5"
            )
        return {name: archives.read_array(archive, name) for name in headers}


def _hdf5_tables(
    path: Path, file: h5py.File, remarks: dict[str, None], checked: bool
) -> list[tuple[Table, Mapping[str, Any]]]:
    names: list[str] = []
    file.visit(names.append)  # follows no links
    datasets = {name: item for name in names if isinstance(item := file[name], h5py.Dataset)}
    datasets = {name: item for name, item in datasets.items() if item.shape is not None}
    if checked:
        _require_plain(path, datasets)
    groups: dict[str, dict[str, Any]] = {}
    for name, dataset in datasets.items():
        if found := re.match(f"({_EPISODE_GROUP})/", name, re.IGNORECASE):
            array = _Jpegs(dataset) if checked and _is_jpeg(path, name, dataset) else dataset
            groups.setdefault(found[1], {})[name[found.end() :]] = array
            if isinstance(array, _Jpegs):
                remarks["Minari saved the images as JPEG, so they are not exact."] = None
    if not groups:
        return [(datasets, {})]
    in_order = sorted(groups, key=lambda group: int(re.findall(r"\d+", group)[-1]))
    for name in datasets:
        if not re.match(f"{_EPISODE_GROUP}/", name, re.IGNORECASE):
            remarks[f"{name} was left out, since it is in no episode's group."] = None
    return [(groups[group], _facts_of(file[group], groups[group])) for group in in_order]


def _facts_of(group: h5py.Group, arrays: dict[str, Any]) -> dict[str, Any]:
    """An episode's single numbers, such as a trial's condition. They are taken out of `arrays`."""
    singles = {name: arrays.pop(name)[()] for name in list(arrays) if arrays[name].shape == ()}
    return {"seed": None} | {
        name: value
        for name, value in (dict(group.attrs) | singles).items()
        if isinstance(value, np.integer | np.floating | np.bool_) and not _MINARIS_OWN.match(name)
    }


def _require_plain(path: Path, datasets: Mapping[str, h5py.Dataset]) -> None:
    """A colleague's file must not lead us to other files, or unpack to more than fits."""
    for name, dataset in datasets.items():
        if dataset.is_virtual or dataset.external:
            raise WorkbenchError(f"{path} keeps {name} in another file, which we do not follow")
        if prod(dataset.chunks or ()) * dataset.dtype.itemsize > 2 * MOST_EPISODE_BYTES:
            raise too_large_episode()
    size = sum(dataset.size * dataset.dtype.itemsize for dataset in datasets.values())
    if size > _MOST_HDF5_BYTES:
        raise WorkbenchError(f"{path} holds {size / 2**30:.0f} GiB; the limit is 64 GiB")


def _is_jpeg(path: Path, name: str, dataset: h5py.Dataset) -> bool:
    is_bytes = h5py.check_vlen_dtype(dataset.dtype) == np.uint8 or (
        dataset.dtype == np.uint8 and dataset.ndim == 2 and dataset.shape[1] > 100
    )
    return bool(is_bytes and len(dataset) and bytes(dataset[0][:3]) == b"\xff\xd8\xff")


class _Jpegs:
    """Images that Minari has encoded, which read like an array of pixels."""

    dtype = np.dtype(np.uint8)

    def __init__(self, dataset: h5py.Dataset) -> None:
        self._dataset = dataset
        self.shape = (len(dataset), *self[:1].shape[1:])

    def __getitem__(self, rows: slice) -> np.ndarray:
        from PIL import Image

        return np.array(
            [Image.open(io.BytesIO(jpeg), formats=["JPEG"]) for jpeg in self._dataset[rows]]
        )


def _minari_env(file: Path) -> str:
    """Only its name is taken. Its entry point is never imported."""
    with suppress(WorkbenchError, KeyError, TypeError, ValueError):
        if file.name == _MINARI:
            spec = json.loads(read_json(file.with_name("metadata.json"))["env_spec"])
            wrappers = ", ".join(wrapper["name"] for wrapper in spec.get("additional_wrappers", ()))
            return f"{spec['id']} with {wrappers}" if wrappers else str(spec["id"])
    return ""
