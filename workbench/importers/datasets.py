"""Finding episodes in other tools' files: Minari datasets, and files of named arrays."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from workbench.core.episodes import MOST_EPISODE_BYTES, Episodes, too_large_episode
from workbench.core.errors import WorkbenchError, damage_error, explain_os_errors
from workbench.core.files import read_json
from workbench.importers import archives
from workbench.importers.episode_arrays import EpisodeReader
from workbench.importers.episode_questions import Answers, MustAnswer
from workbench.importers.episode_roles import Shapes, has_episodes, require_episodes
from workbench.importers.episode_streams import Table

_MINARI = "main_data.hdf5"
_SUFFIXES = (".npz", ".npy", ".mat", ".h5", ".hdf5", ".hdf")
_NOTES = (".json", ".md", ".yaml", ".yml", ".toml", ".py")  # may lie beside episodes
_MOST_UNPACKED_BYTES = 4 * 2**30  # of an .npz or .mat file, which is read whole
_MOST_HDF5_BYTES = 64 * 2**30
_MOST_EPISODES = 100_000
_EPISODE_GROUP = r"(?:data/)?(?:episode|ep|traj|trajectory|demo)?[ _-]?\d+"
_MINARIS_OWN = re.compile(r"id$|total_steps$|rewards_|options/")


class Dataset:
    """The episodes in some files.

    Attributes:
        env: The id of their environment, if the files give it.
        signals: The names of the further numbers of each step, once `episodes` has been read.
        remarks: Sentences on how the arrays were read and what was left out, likewise.
    """

    def __init__(self, files: list[Path], answers: Answers) -> None:
        self.env = _minari_env(files[0])
        self._files = files
        self._answers = answers
        self._reader = EpisodeReader(answers)
        self.signals = self._reader.signals
        self.remarks = self._reader.remarks

    def episodes(self) -> Iterator[Episodes]:
        """Yield the episodes one by one. Only .npz and .mat files are read whole."""
        for file in self._files:
            with _tables_in(file, self.remarks) as tables:
                for table, facts in tables:
                    shapes = {name: array.shape for name, array in table.items()}
                    try:
                        require_episodes(file, shapes, self._answers.arrays)
                        for episode in self._reader.episodes(file, table, facts):
                            if len(self._reader.seeds) > _MOST_EPISODES:
                                raise WorkbenchError(f"{file} has over {_MOST_EPISODES:,} episodes")
                            yield episode
                    except MustAnswer as error:
                        raise MustAnswer(replace(error.question, shapes=shapes)) from None

    def seeds(self) -> np.ndarray | None:
        """Each episode's seed, once `episodes` has been read, or None if any episode lacks one."""
        if min(seeds := self._reader.seeds) < 0:
            return None
        return np.array(seeds, np.int64 if max(seeds) < 2**63 else np.uint64)


def dataset_in(path: Path, answers: Answers) -> Dataset | None:
    """Return the episodes in a file or a folder, or None if it holds other data."""
    if not path.is_dir():
        is_episodes = path.is_file() and _holds_episodes(path, answers)
        return Dataset([path], answers) if is_episodes else None
    for folder in (path, path / "data"):
        if (folder / _MINARI).is_file():
            return Dataset([folder / _MINARI], answers)
        if (folder / "metadata.json").is_file() and (folder / "0" / "part-0.arrow").is_file():
            raise WorkbenchError(f"{path} is a Minari dataset in Arrow format; save it as hdf5")
    files = _data_files(path)
    if not files or any(file.suffix.lower() not in _SUFFIXES for file in files):
        return None
    if all(map(_is_npy, files)) and len(set(map(_array_name, files))) == len(files):
        files = [path]  # such as hidden.npy beside actions.npy, which are one table
    return Dataset(files, answers) if _holds_episodes(files[0], answers) else None


def _data_files(folder: Path) -> list[Path]:
    with explain_os_errors(f"read {folder}"):
        entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
    files = [entry for entry in entries if entry.suffix.lower() not in _NOTES]
    return sorted(files, key=lambda file: (len(file.name), file.name))


def _holds_episodes(path: Path, answers: Answers) -> bool:
    """Whether a file holds episodes, judged by its arrays' names and shapes alone.

    The log reader says what is wrong with other files.
    """
    if path.is_dir() or _is_npy(path) or path.suffix.lower() == ".mat":
        return True
    with suppress(WorkbenchError):
        shapes: Shapes
        if h5py.is_hdf5(path):
            with _tables_in(path, {}, checked=False) as tables:
                shapes = {name: array.shape for name, array in tables[0][0].items()}
        else:
            with archives.open_archive(path) as archive:
                headers = archives.array_headers(path, archive)
            shapes = {name: shape for name, (shape, _) in headers.items()}
        has_trials = any(len(shape) == 3 for shape in shapes.values())
        return has_episodes(shapes) or has_trials or bool(answers.arrays)
    return False


@contextmanager
def _tables_in(
    path: Path, remarks: dict[str, None], checked: bool = True
) -> Iterator[list[tuple[Table, Mapping[str, Any]]]]:
    """Yield a file's named arrays and attributes: as one table, or one for each episode's group."""
    if path.is_dir() or _is_npy(path):
        files = _data_files(path) if path.is_dir() else [path]
        yield [({_array_name(file): _npy_array(file) for file in files}, {})]
        return
    if path.suffix.lower() == ".mat":
        yield [(_mat_arrays(path), {})]
        return
    if not h5py.is_hdf5(path):
        yield [(_npz_arrays(path), {})]
        return
    with explain_os_errors(f"read {path}"), path.open("rb") as source:
        try:
            with h5py.File(source, "r") as file:
                yield _hdf5_tables(path, file, remarks, checked)
        except (OSError, KeyError, RuntimeError) as error:
            raise damage_error(
                path, "it is cut short, corrupt or uses a filter that we lack"
            ) from error


def _npz_arrays(path: Path) -> Table:
    with archives.open_archive(path) as archive:
        headers = archives.array_headers(path, archive)
        _require_room(path, sum(prod(shape) * dtype.itemsize for shape, dtype in headers.values()))
        return {name: archives.read_array(archive, name) for name in headers}


def _require_room(path: Path, size: int) -> None:
    if size > _MOST_UNPACKED_BYTES:
        raise WorkbenchError(
            f"{path} holds {size / 2**30:.0f} GiB once unpacked; the limit is 4 GiB, "
            "and 64 GiB for HDF5"
        )


def _is_npy(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def _array_name(file: Path) -> str:
    """The name of an .npy file's array: "hidden" for hidden.npy, and for hidden_07.npy too."""
    return re.sub(r"[ _-]?\d+$", "", file.stem) or "array"


def _npy_array(file: Path) -> np.ndarray:
    try:
        with explain_os_errors(f"read {file}"):
            return np.lib.format.open_memmap(file, "r")
    except (ValueError, EOFError) as error:
        raise damage_error(file, "it is cut short, or a pickle, which could run code") from error


def _mat_arrays(path: Path) -> Table:
    """A MATLAB file's variables, with MATLAB's order of axes. A row or a column has one axis."""
    from scipy.io import loadmat, whosmat

    try:
        with explain_os_errors(f"read {path}"):
            if h5py.is_hdf5(path):  # version 7.3, whose axes are stored in reverse
                with h5py.File(path, "r") as file:
                    stored = {n: item for n, item in file.items() if isinstance(item, h5py.Dataset)}
                    _require_plain(path, stored)
                    _require_room(path, sum(item.nbytes for item in stored.values()))
                    arrays = {name: np.transpose(item) for name, item in stored.items()}
            else:
                _require_room(path, sum(8 * prod(shape) for _, shape, _ in whosmat(path)))
                arrays = {n: a for n, a in loadmat(path).items() if isinstance(a, np.ndarray)}
    except WorkbenchError:
        raise
    except Exception as error:  # scipy raises many kinds for a file that it cannot parse
        raise damage_error(path, "it is cut short, or no MATLAB file") from error
    return {name: a.squeeze() if a.ndim == 2 else a for name, a in arrays.items()}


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
    return {"seed": -1} | {
        name: value
        for name, value in (dict(group.attrs) | singles).items()
        if isinstance(value, np.integer | np.floating | np.bool_) and not _MINARIS_OWN.match(name)
    }


def _require_plain(path: Path, datasets: Mapping[str, h5py.Dataset]) -> None:
    """Refuse datasets that are not plain arrays of a safe size.

    A colleague's file must not lead us to other files, or unpack to more than fits.
    """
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
    """Return the name of a Minari dataset's environment. Its entry point is never imported."""
    with suppress(WorkbenchError, KeyError, TypeError, ValueError):
        if file.name == _MINARI:
            spec = json.loads(read_json(file.with_name("metadata.json"))["env_spec"])
            wrappers = ", ".join(wrapper["name"] for wrapper in spec.get("additional_wrappers", ()))
            return f"{spec['id']} with {wrappers}" if wrappers else str(spec["id"])
    return ""
