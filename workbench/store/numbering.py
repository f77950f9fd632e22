"""HDF5 files are named by how much training came before them."""

from pathlib import Path


def numbered_file(folder: Path, number: int) -> Path:
    """The path of the HDF5 file with this number."""
    return folder / f"{number:010d}.h5"


def numbers_in(folder: Path) -> list[int]:
    """The numbers of a folder's HDF5 files, in ascending order."""
    return sorted(int(path.stem) for path in folder.glob("[0-9]" * 10 + ".h5"))
