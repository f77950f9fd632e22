"""What a tool's file of settings, or its folder's name, says about a run.

RL Zoo's args.yml holds Python objects, which a YAML reader would have to run, so we search it.
"""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.files import read_text
from workbench.importers.logs import Log
from workbench.store.manifest import LARGEST_SEED

FILE_NAMES = ("args.yml", "config.yml", "config.json", "params.json")
CLEANRL_FOLDER = re.compile(r"(?P<environment>[^/]+?)__(?P<method>[^/]+)__(?P<seed>\d+)__\d{10}$")
# `"name": value` in JSON, and `name: value` or `- - name`, `- value` in YAML.
_SETTING = re.compile(
    r"""\b(\w{1,60})(?:"?: *|\s+- )(?!- )["']?"""
    r"((?:[\w./+-]|:(?=\w)){1,80}+(?!: )|\[[\d\s.,]{1,200}\])"  # a word, or a list of numbers
)
_ENVIRONMENT = ("map_name", "env", "env_id", "env_name")
_DIFFERS_BETWEEN_SEEDS = re.compile(
    r"(?i)seed|(^|_)(name|dir|logdir|path|folder|file|id|uuid|time|timestamp|date|port|gpus?|cuda"
    r"|device|rank|run|host|tags?|log|verbose|threads|trained|experiment|command)(_|$)"
)


def with_settings(log: Log, files: list[Path]) -> Log:
    """Add the seed, the environment and the hyperparameters. `log.path` is the run's folder."""
    found = []
    for path in (*files, *sorted(log.path.glob("*/args.yml")), *log.path.glob("*/config.yml")):
        if path.name.lower() in FILE_NAMES:
            with suppress(WorkbenchError):
                found += _SETTING.findall(read_text(path))
    return with_values(log, found)


def with_values(log: Log, settings: list[tuple[str, str]]) -> Log:
    """Add the seed, the environment and the hyperparameters among these names and values."""
    values: dict[str, list[str]] = {}
    for name, value in settings:
        if value not in ("null", "None"):
            values.setdefault(name, []).append("".join(value.split()))
    if named := CLEANRL_FOLDER.match(log.path.name):
        values = {"seed": [named["seed"]], "env": [named["environment"]]} | values

    seeds = {int(seed) for seed in values.get("seed", []) if seed.isdecimal()}
    seed = seeds.pop() if len(seeds) == 1 and max(seeds) <= LARGEST_SEED else None
    environment = next((values[name][0] for name in _ENVIRONMENT if name in values), "")
    if environment:  # under whichever name, it parts one arm from another
        values["env"] = [environment]
    return replace(
        log,
        seed=seed if log.seed is None else log.seed,
        environment=log.environment or environment,
        settings={
            name: ",".join(dict.fromkeys(found))
            for name, found in values.items()
            if not _DIFFERS_BETWEEN_SEEDS.search(name)
        },
        is_no_seed=log.is_no_seed or "trained_agent" in values,
    )
