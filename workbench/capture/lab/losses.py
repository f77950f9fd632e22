"""What a lesion costs in the held-out `max` episodes, beside the same lesion on random neurons."""

from dataclasses import dataclass

import numpy as np

from workbench.lab.ablations import on_random_neurons
from workbench.lab.paired import mean_difference
from workbench.capture.runner import NONE, Subject
from workbench.capture.constants import CAUGHT
from workbench.core.interventions import Intervention


@dataclass(frozen=True)
class Loss:
    """In units of reward, which is the return: only an episode's last step is rewarded."""

    return_lost: float  # the mean over episodes, each paired with the same start unaltered
    interval: tuple[float, float]
    control: float  # the median over random other neurons; NaN if there are too few


class Lesions:
    """Plays each lesion once, since one lesion is the control of many others."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._scenarios = subject.held_out()
        self._played: dict[Intervention, np.ndarray] = {}

    def loss(self, lesion: Intervention, comparisons: int = 1) -> Loss:
        """`comparisons` is how many intervals must all hold at 95%."""
        mean, low, high = mean_difference(self._reward_lost(lesion), comparisons)
        others = on_random_neurons(lesion, range(self._subject.neurons))
        controls = [self._reward_lost(other).mean() for other in others]
        return Loss(mean, (low, high), float(np.median(controls)) if controls else np.nan)

    def capture_rate(self, lesion: Intervention = NONE) -> float:
        return float((self._endings(lesion)["outcome"] == CAUGHT).mean())

    def _reward_lost(self, lesion: Intervention) -> np.ndarray:
        return np.asarray(self._endings(NONE)["reward"] - self._endings(lesion)["reward"])

    def _endings(self, lesion: Intervention) -> np.ndarray:
        if lesion not in self._played:
            self._played[lesion] = self._subject.play(self._scenarios, lesion).endings
        return self._played[lesion]
