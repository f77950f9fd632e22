"""sources.json: where each checkpoint's policy and task came from. Reading it runs nothing."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from workbench.core.errors import WorkbenchError, damage_error
from workbench.core.files import read_bytes
from workbench.core.paths import with_tilde
from workbench.gym import sb3_files
from workbench.gym.config import absolute_source, names_code, split_source
from workbench.gym.zoo import ZooSettings
from workbench.runs.trust import Code
from workbench.store import RunFolder
from workbench.store.atomic import write_whole
from workbench.store.cache import read_if_changed
from workbench.store.finding import holds_run
from workbench.store.folder import SOURCES
from workbench.store.manifest import MANIFEST


class Source(BaseModel):
    """Where a checkpoint's policy and task came from.

    Paths are full, with ~ for the home folder. An empty text stands for a live object.

    Attributes:
        policy: "file.py:function", a Stable-Baselines3 archive, or a trained gym run's run.json.
        env: A Gymnasium id, or "file.py:function".
        normalisation: A file of `VecNormalize` statistics, or "none".
        folder: The working folder, from which the policy's function opens its own files.
        run_folder: Where the run was then.
        digest: A hash of the files that it names, as they were then.
        files: A hash of each further file of the user's that those imported or read, by its path.
    """

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid")

    policy: str = ""
    env: str = ""
    normalisation: str = ""
    folder: str = ""
    run_folder: str = ""
    digest: str = ""
    files: dict[str, str] = {}

    @classmethod
    def given(cls, policy: str, env: str, normalisation: str, run_folder: Path) -> "Source":
        """Make a source from what a user typed. A model's normalisation is looked for beside it."""
        if policy.lower().endswith(".py"):
            raise WorkbenchError(f"Name the function too, as in {policy}:make_policy")
        for name in (policy, env):
            if (parts := split_source(name)) and not parts[0].is_file():
                raise WorkbenchError(f"Cannot read {parts[0]}: there is no such file")
        if policy and holds_run(Path(policy).expanduser()):
            policy = with_tilde(Path(policy) / MANIFEST)
        elif policy and not split_source(policy):
            if not policy.lower().endswith(".zip"):
                raise WorkbenchError(
                    f"{policy} is not file.py:function, a Stable-Baselines3 .zip or a gym run. For "
                    "saved weights, write a function that loads them and returns a TorchPolicy"
                )
            archive = Path(policy).expanduser()
            normalisation = normalisation or sb3_files.normalisation_of(
                archive, ZooSettings.beside(archive, env)
            )
            policy = with_tilde(archive)
        if normalisation not in ("", sb3_files.NO_NORMALISATION):
            normalisation = with_tilde(Path(normalisation))
        source = cls(
            policy=absolute_source(policy), env=absolute_source(env), normalisation=normalisation
        )
        folders = {"folder": with_tilde(Path.cwd()), "run_folder": with_tilde(run_folder)}
        return source.model_copy(update=folders) if source.names_files else source

    @property
    def names_files(self) -> bool:
        """Whether the policy, the task or the normalisation is in a file."""
        return any(item.file for item in self.named_code)

    @property
    def named_code(self) -> list[Code]:
        """The code that the policy, the task and the normalisation name directly."""
        names = [self.policy, self.env if names_code(self.env) else "", self.normalisation]
        wanted = [name for name in names if name not in ("", sb3_files.NO_NORMALISATION)]
        return [Code(name, _file_of(name)) for name in dict.fromkeys(wanted)]

    @property
    def code(self) -> list[Code]:
        """All the code and files that playing is known to run or read."""
        return [*self.named_code, *(item for item in self._further_code if item.digest())]

    def with_files(self, digests: Mapping[Path, str]) -> "Source":
        """Return the source with these files too. A file that it has already keeps its hash."""
        known = {
            item.file.resolve() for item in (*self.named_code, *self._further_code) if item.file
        }
        new = {with_tilde(path): digest for path, digest in digests.items() if path not in known}
        return self.model_copy(update={"files": self.files | new})

    def with_file_hashes(self) -> "Source":
        """Return the source with the hashes of its files as they are now."""
        files = {item.name: item.digest() for item in self._further_code if item.digest()}
        return self.model_copy(update={"digest": self._named_digest, "files": files})

    @property
    def edited(self) -> list[str]:
        """The names of the files that have changed. Directly named files share one hash."""
        is_same = self.digest in ("", self._named_digest)
        named = [] if is_same else [item for item in self.named_code if item.file]
        further = [item for item in self._further_code if item.digest() != self.files[item.name]]
        return list(dict.fromkeys(item.file.name for item in (*named, *further) if item.file))

    @property
    def _further_code(self) -> list[Code]:
        return [Code(name, Path(os.path.expanduser(name))) for name in self.files]

    @property
    def _named_digest(self) -> str:
        digests = "".join(item.digest() for item in self.named_code)
        return hashlib.sha256(digests.encode()).hexdigest()[:16] if digests else ""

    def moved_with(self, run_folder: Path) -> "Source":
        """Return the source with its missing files looked for beside the run's new folder."""

        def moved(path: str) -> str:
            old = os.path.expanduser(path)
            if not path or not self.run_folder or os.path.exists(old):
                return path
            new = run_folder / os.path.relpath(old, os.path.expanduser(self.run_folder))
            return with_tilde(new) if os.path.exists(os.path.abspath(new)) else path

        def moved_source(name: str) -> str:
            if parts := split_source(name):
                return f"{moved(name.rpartition(':')[0])}:{parts[1]}"
            return moved(name) if _file_of(name) else name

        names = {
            key: moved_source(getattr(self, key)) for key in ("policy", "env", "normalisation")
        }
        files = {moved(name): digest for name, digest in self.files.items()}
        return self.model_copy(update={**names, "folder": moved(self.folder), "files": files})


_BY_CHECKPOINT = TypeAdapter(dict[int, Source])


def read_source(run: RunFolder, checkpoint: int) -> Source:
    """Return one checkpoint's source, which is empty if it has none."""
    return _as_saved(run).get(checkpoint, Source()).moved_with(run.path)


def read_sources(run: RunFolder) -> dict[int, Source]:
    """Return each checkpoint's source."""
    return {checkpoint: read_source(run, checkpoint) for checkpoint in _as_saved(run)}


def write_sources(run: RunFolder, sources: Mapping[int, Source]) -> None:
    """Write each checkpoint's source to the run's sources.json."""
    write_whole(run.path / SOURCES, _BY_CHECKPOINT.dump_json(dict(sources), indent=2) + b"\n")


def _as_saved(run: RunFolder) -> dict[int, Source]:
    path = run.path / SOURCES
    return read_if_changed(_read, path) if path.exists() else {}


def _read(path: Path) -> dict[int, Source]:
    try:
        return _BY_CHECKPOINT.validate_json(read_bytes(path))
    except ValidationError as error:
        raise damage_error(path, error.errors()[0]["msg"]) from error


def _file_of(name: str) -> Path | None:
    """Return the file that a name refers to, or None for a Gymnasium id."""
    if parts := split_source(name):
        return parts[0]
    is_path = name.startswith("~") or os.path.isabs(name) or name.lower().endswith((".zip", ".pkl"))
    return Path(os.path.expanduser(name)) if is_path else None
