"""HDF5 files are named by how much training came before them."""

from pathlib import Path


def numbered_file(folder: Path, number: int) -> Path:
    return folder / f"{number:010d}.h5"


def numbers_in(folder: Path) -> list[int]:
    return sorted(int(path.stem) for path in folder.glob("[0-9]" * 10 + ".h5"))
