"""sweep.json: the plan of an experiment, whose runs are in ARM/seed-N, or else in seed-N."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from workbench.core.documents import Document
from workbench.store.lock import LOCK
from workbench.store.manifest import LARGEST_SEED, MANIFEST

PLAN = "sweep.json"
ONLY_ARM = ""  # the name of the one arm of a plain group of seeds
MOST_ARMS = 100
MOST_SEEDS = 1000


def is_arm_name(name: str) -> bool:
    """Whether an arm may have this name, which must be safe for a folder on any system."""
    is_safe = bool(re.fullmatch(r"\w([\w .,=+-]{0,62}[\w=+-])?", name))
    return is_safe and name.lower() not in (PLAN, LOCK, MANIFEST)


def seed_in_name(folder: Path) -> int | None:
    """Return N if the folder is named seed-N, and otherwise None."""
    named = re.fullmatch(r"seed-(\d+)", folder.name)
    return int(named[1]) if named else None


def _check_arm_name(name: str) -> str:
    if name != ONLY_ARM and not is_arm_name(name):
        raise ValueError("not a name for an arm")
    return name


class Plan(Document):
    """Which runs a sweep trains.

    Attributes:
        arms: Each arm's full config, by the arm's name.
        seed_counts: For an arm that trains only the first of the seeds, how many.
    """

    KIND = "sweep"
    FORMAT = 2  # format 1 has no seed_counts

    study: str
    preset: str
    seeds: tuple[Annotated[int, Field(ge=0, le=LARGEST_SEED)], ...] = Field(
        min_length=1, max_length=MOST_SEEDS
    )
    arms: dict[Annotated[str, AfterValidator(_check_arm_name)], dict[str, Any]] = Field(
        min_length=1, max_length=MOST_ARMS
    )
    seed_counts: dict[str, Annotated[int, Field(ge=1)]] = {}  # noqa: RUF012

    def seeds_of(self, arm: str) -> tuple[int, ...]:
        return self.seeds[: self.seed_counts.get(arm)]

    def places(self, folder: Path) -> list[tuple[str, int, Path]]:
        """The arm, the seed and the folder of each run of the sweep in `folder`.

        They come arm by arm, so that a later arm finds the stages that it can share already made.
        """
        return [
            (arm, seed, folder / arm / f"seed-{seed}")
            for arm in self.arms
            for seed in self.seeds_of(arm)
        ]


def holds_experiment(path: Path) -> bool:
    """Whether this folder is a sweep's."""
    return os.path.exists(path / PLAN)
