"""The part of a study that says what its training needs and costs, before and after it runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from workbench.runs.trust import Code
from workbench.store import RunFolder, RunWriter


@dataclass(frozen=True)
class RolloutImporter:
    """How other tools' rollouts become a run.

    Attributes:
        settings_for: From the files' outlines and the user's changes, the settings that follow.
        write: Puts the files into a new run.
    """

    settings_for: Callable[..., list[tuple[str, object]]]
    write: Callable[[RunWriter, Any], None]


@dataclass(frozen=True)
class TrainingPlan:
    """Optional functions around a study's `train`. Each `config` is the study's settings.

    Attributes:
        code: From a config, the user's code that it names. A saved run resumes only if that code
            is trusted.
        warnings: From a run, sentences on what went wrong in training, though it did not fail.
        expected_seconds: From a config and a number of workers, how long a run would train.
        compile_kernels: Runs each compiled function that a config needs, so that no work waits.
        share_stages: Before a sweep trains a run, copies what runs of the same seed have computed.
        importer: If the study can train on other tools' rollouts.
    """

    code: Callable[[Any], Sequence[Code]] = lambda config: ()
    warnings: Callable[[Any], list[str]] = lambda run: []
    expected_seconds: Callable[[Any, int], float] | None = None
    compile_kernels: Callable[[Any], None] | None = None
    share_stages: Callable[[RunWriter, Sequence[RunFolder]], None] | None = None
    importer: RolloutImporter | None = None
