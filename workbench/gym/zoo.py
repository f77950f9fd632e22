"""The settings that RL Zoo saves beside a model. They are read as data, and never evaluated."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from workbench.core.errors import WorkbenchError, damage_error
from workbench.core.files import read_text

_ORDERED_DICT = "python/object/apply:collections.OrderedDict"
_FILES = ("config.yml", "args.yml")  # the second overrides the first


@dataclass(frozen=True)
class _PythonObject:
    """What a file would have had Python build."""

    tag: str


class _DataLoader(yaml.SafeLoader):
    """Reads RL Zoo's ordered dicts and tuples, and leaves every other Python object unbuilt."""

    def construct_python(self, suffix: str, node: Any) -> Any:
        """Build a node that has a Python tag as a dict, a tuple or an inert placeholder."""
        if f"python/{suffix}" == _ORDERED_DICT:
            return dict(*self.construct_sequence(node, deep=True))
        if suffix == "tuple":
            return tuple(self.construct_sequence(node, deep=True))
        return _PythonObject(suffix)


_DataLoader.add_multi_constructor("tag:yaml.org,2002:python/", _DataLoader.construct_python)


@dataclass(frozen=True)
class ZooSettings:
    """How RL Zoo trained a model. It is empty for a model from elsewhere.

    Attributes:
        folder: The folder beside the model that holds `files`. It is named after the task.
        values: The contents of the files.
    """

    folder: Path = Path()
    files: list[Path] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def beside(cls, archive: Path, env: str) -> "ZooSettings":
        """Read the settings of a saved model that is to play the task `env`."""
        settings_files = {file for name in _FILES for file in archive.parent.glob(f"*/{name}")}
        folders = {file.parent for file in settings_files if file.parent.name == _folder_name(env)}
        folders = folders or {
            file.parent for file in settings_files if _ORDERED_DICT in read_text(file)
        }
        if len(folders) != 1:
            return cls()
        (folder,) = folders
        files = [folder / name for name in _FILES if folder / name in settings_files]
        contents = list(map(_read, files))
        values = {name: value for content in contents for name, value in content.items()}
        values["env_kwargs"] = [content.get("env_kwargs") or {} for content in contents]
        return cls(folder, files, values)

    @property
    def frame_stack(self) -> int:
        """How many frames training stacked; 1 if it stacked none."""
        frames = self.values.get("frame_stack")
        return frames if isinstance(frames, int) else 1

    @property
    def is_unnormalised(self) -> bool:
        """Whether the files say that the model was trained without `VecNormalize`."""
        return self.folder / "config.yml" in self.files and not self.values.get("normalize")

    def arguments_for(self, env: str) -> dict[str, Any]:
        """Return the arguments with which to make a Gymnasium id, or refuse a bare id."""
        for wrapper in ("env_wrapper", "vec_env_wrapper"):
            if self.values.get(wrapper):
                raise WorkbenchError(
                    f"{self.folder / 'config.yml'} says that the model was trained with {wrapper}. "
                    "Give the environment as a function that applies it"
                )
        trained_on = self.folder.name, _folder_name(str(self.values.get("env")))
        if not self.files or _folder_name(env) not in trained_on:
            return {}  # another task was asked for
        given = self.values["env_kwargs"]
        if not all(isinstance(part, dict) for part in given) or "_PythonObject(" in repr(given):
            raise WorkbenchError(
                f"The env_kwargs in {self.folder} are not plain data, and we do not evaluate them. "
                "Give the environment as a function that makes it with them"
            )
        return {name: part[name] for part in given for name in part if name != "render_mode"}


def _folder_name(env: str) -> str:
    return env.rpartition(":")[2].replace("/", "-")


def _read(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(read_text(path), _DataLoader)
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise damage_error(path, error) from error
    if not isinstance(content, dict | None):
        raise damage_error(path, "it holds no settings")
    return content or {}
