"""What a user's task file offers, read from its text. None of its code is run."""

import ast
from collections.abc import Iterator
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.files import read_bytes
from workbench.gym.config import GYM, names_in, split_source

__all__ = ["GYM", "names_in", "split_source", "tasks_in"]

_MOST_BYTES = 2**20


def tasks_in(file: Path) -> dict[str, list[str]]:
    """Return the environments in a Python file, each with the attributes that it may record.

    They are the classes that derive from an `Env` or have its methods, and then the functions that
    need no argument and make an environment. An attribute is listed if an episode may set it, which
    means in any method but `__init__`, `render` and `close`. One that the class puts in a dict
    under its own name, as for `info`, is recorded anyway and is not listed.

    Raises:
        WorkbenchError: If the file cannot be read, is not Python, or has no environment.
    """
    if file.is_file() and file.stat().st_size > _MOST_BYTES:
        raise WorkbenchError(f"{file.name} is too large to search. Type it as file.py:name")
    try:
        body = ast.parse(read_bytes(file)).body
    except (SyntaxError, ValueError, RecursionError) as error:
        raise WorkbenchError(f"{file.name} is not valid Python: {error}") from error
    tasks: dict[str, list[str]] = {}
    for node in body:
        if isinstance(node, ast.ClassDef):
            bases = [_last_name(base) for base in node.bases]
            methods = [part for part in node.body if isinstance(part, ast.FunctionDef)]
            is_task = any(base.endswith("Env") or base in tasks for base in bases)
            is_wrapper = any(base.endswith("Wrapper") for base in bases)
            if is_task or (not is_wrapper and {"reset", "step"} <= {own.name for own in methods}):
                inherited = [name for base in bases for name in tasks.get(base, ())]
                names = dict.fromkeys([*inherited, *_set_in_episodes(methods)])
                reported = set(_put_in_dicts(node))
                tasks[node.name] = [name for name in names if name not in reported]
    for node in body:
        if isinstance(node, ast.FunctionDef) and len(node.args.args) == len(node.args.defaults):
            parts = list(ast.walk(node))
            called = [_last_name(part.func) for part in parts if isinstance(part, ast.Call)]
            made = [name for name in called if name in tasks or name == "make"]
            if made and any(isinstance(part, ast.Return) and part.value for part in parts):
                tasks[node.name] = tasks.get(made[0], [])
    if not (public := {name: own for name, own in tasks.items() if not name.startswith("_")}):
        raise WorkbenchError(
            f"No class in {file.name} derives from gymnasium.Env. If a function there makes the "
            "environment, type it as file.py:function"
        )
    return public


def _last_name(node: ast.expr) -> str:
    """Return "Env" for `Env`, `gym.Env` and `gym.Env[int, int]`."""
    if isinstance(node, ast.Subscript):
        return _last_name(node.value)
    return getattr(node, "attr", getattr(node, "id", ""))


def _set_in_episodes(methods: list[ast.FunctionDef]) -> Iterator[str]:
    for method in methods:
        for node in () if method.name in ("__init__", "render", "close") else ast.walk(method):
            match node:
                case ast.Attribute(ast.Name("self"), name, ast.Store()):
                    yield name


def _put_in_dicts(task: ast.ClassDef) -> Iterator[str]:
    for node in ast.walk(task):
        for pair in zip(node.keys, node.values, strict=True) if isinstance(node, ast.Dict) else ():
            match pair:
                case ast.Constant(key), ast.Attribute(ast.Name("self"), name) if key == name:
                    yield name
