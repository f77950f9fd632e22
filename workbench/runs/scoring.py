"""The part of a study that says what its curves measure, and which runs can be compared."""

from collections.abc import Mapping, Sequence

from workbench.core.settings import Settings
from workbench.importers import names
from workbench.runs.parts import StudyPart, lack_error
from workbench.store.series import REWARD, SeriesTable


class Scoring(StudyPart):
    """Describes a run's curves and scores, so that only like is compared with like.

    Attributes:
        decimals: The fewest decimals to show of a score.
        scores_its_curve: Whether the final score is read from the end of the learning curve. Runs
            of different lengths are then compared with a note.
        further_scores: The titles of the scores that `further_score` gives, by name.
        further_bounds: The lowest and the highest value of each further score, where known.
    """

    decimals = 1
    scores_its_curve = True
    further_scores: Mapping[str, str] = {}
    further_bounds: Mapping[str, tuple[float, float]] = {}

    def series_tables(self) -> Sequence[SeriesTable]:
        """Return all the series that the run logged in training. The first table has the reward."""
        curve = self.run.study.curve(self.run)
        series = {name: values.astype(float) for name, values in curve.items()}
        axes = {name: series.pop(name) for name in names.AXES if name in series}
        return [SeriesTable(axes, series)] if axes else []

    def further_score(self, name: str) -> tuple[float, str]:
        """Return the value of one of `further_scores`, and words for what it measures."""
        raise lack_error(self.run, f"score {name}")

    def task(self) -> Mapping[str, object]:
        """Return the settings that define the task. A note says if compared arms differ in them."""
        return {}

    def consequences(self) -> Mapping[str, Mapping[str, str]]:
        """Return what else follows from a setting: by its key, each consequence's name and value.

        Where arms differ in that setting and in a consequence, their comparison says so.
        """
        return {}

    def curve_note(self) -> str:
        """Return a sentence on why the learning curve need not end at the final score."""
        return ""

    def curve_task(self) -> Mapping[str, object]:
        """Return further settings that change what the curves measure, but not the final score."""
        return {}

    def environment(self) -> str:
        """Return the task's name, if it can differ. Arms of different tasks are not subtracted."""
        return ""

    def curve_origin(self) -> str:
        """Return a sentence on where the curve was measured, for use beside another tool's."""
        return ""

    def reward_name(self) -> str:
        """Return the name that the run's own log gives to the reward."""
        return REWARD

    def arm_settings(self) -> tuple[Settings, str]:
        """Return what the seeds of one arm have in common: their settings, and any further key."""
        return self.run.config, ""

    def has_real_seed(self) -> bool:
        """Whether the run's seed is the one that it trained with, so that arms can be paired."""
        return True
