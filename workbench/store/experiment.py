"""sweep.json: the plan of an experiment, whose runs are in ARM/seed-N, or else in seed-N."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from workbench.core.documents import Document
from workbench.store.manifest import LARGEST_SEED

PLAN = "sweep.json"
ONLY_ARM = ""  # of a group of seeds
MOST_ARMS, MOST_SEEDS = 100, 1000


def is_arm_name(name: str) -> bool:
    """It becomes a folder, on any system."""
    return bool(re.fullmatch(r"\w([\w .,=+-]{0,62}[\w=+-])?", name)) and name.lower() not in (
        PLAN,
        "trainer.lock",
        "run.json",
    )


def _checked(name: str) -> str:
    if name != ONLY_ARM and not is_arm_name(name):
        raise ValueError("not a name for an arm")
    return name


class Plan(Document):
    KIND = "sweep"

    study: str
    preset: str
    seeds: tuple[Annotated[int, Field(ge=0, le=LARGEST_SEED)], ...] = Field(
        min_length=1, max_length=MOST_SEEDS
    )
    arms: dict[Annotated[str, AfterValidator(_checked)], dict[str, Any]] = Field(
        min_length=1, max_length=MOST_ARMS
    )

    def places(self, folder: Path) -> list[tuple[str, int, Path]]:
        """Arm by arm, so that a later one finds the stages that it can share already made."""
        return [
            (arm, seed, folder / arm / f"seed-{seed}") for arm in self.arms for seed in self.seeds
        ]


def holds_experiment(path: Path) -> bool:
    return os.path.exists(path / PLAN)
