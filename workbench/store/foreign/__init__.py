"""Other tools' files. Each format is recognised by its contents, and nothing is unpickled."""

from pathlib import Path

from workbench.errors import WorkbenchError, explaining

SUPPORTED = (
    "workbench imports World Models and estool JSON histories, Stable-Baselines3 monitor.csv and "
    "progress.csv, CSV with named columns, and .npz rollouts as Foster, Ha or Tallec saved them"
)

_SIGNATURES = {
    b"PK": "zip",
    b"\x89HDF": "an HDF5 file, such as Keras weights",
    b"\x93NUMPY": "a single numpy array",
    b"\x80": "a Python pickle, which could run code",
    b"\x89PNG": "a picture",
    b"\xff\xd8": "a picture",
    b"%PDF": "a PDF",
    b"\x1f\x8b": "a gzip archive",
}


def unsupported(path: Path, found: str) -> WorkbenchError:
    return WorkbenchError(f"{path} is {found}. {SUPPORTED}")


def is_archive(path: Path) -> bool:
    """Otherwise it should be text. Other known kinds of file are refused."""
    with explaining(f"read {path}"), path.open("rb") as file:
        start = file.read(512)
    found = next(
        (kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), ""
    )
    if not found and b"\0" in start and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        found = "binary data of a kind that we do not know"
    if found not in ("", "zip") or not start:
        raise unsupported(path, found or "empty")
    return found == "zip"
