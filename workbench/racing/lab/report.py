"""What the racing study tells the lab, and what it adds to the lab's results."""

from collections.abc import Sequence

import numpy as np

from workbench.analysis.ablations import effects_job, scan_job
from workbench.core.episodes import Episodes, UnitGroup
from workbench.core.events import named_events
from workbench.core.statistics import standard_error
from workbench.plots.selection import Knob, Selection
from workbench.racing.agent import units_of
from workbench.racing.browsing import selected_on_a_track
from workbench.racing.config import RacingRun
from workbench.racing.lab.recording import (
    TARGETS,
    lab_drives,
    probe_data_from,
    trials_from,
    untrained_model,
)
from workbench.racing.runner import RacingRunner, runner_of
from workbench.runs.lab_setup import LabSetup
from workbench.runs.lab_types import LabReport, ProbeData, TrialSource

_LAST_DONOR = 9999  # the highest track that a patch may copy from


class RacingLabSetup(LabSetup):
    """Tells the lab that the neurons are z and then h, and that a patch's donor is a track."""

    run: RacingRun
    checkpoints_share_neurons = True
    conditions = ("return", "length", *TARGETS)

    def units(self) -> Sequence[UnitGroup]:
        return units_of(self.run.config)

    def events(self, episodes: Episodes) -> dict[str, np.ndarray]:
        return named_events(episodes)

    def untrained_runner(self) -> RacingRunner:
        """Draw new first weights, since even checkpoint 0 has the trained world model."""
        model = untrained_model(self.run.config, self.run.manifest.seed)
        return RacingRunner(model, np.zeros(self.run.config.controller_shape, np.float32))

    def probe_data(self, checkpoint: int) -> ProbeData:
        return probe_data_from(runner_of(self.run, checkpoint).lab_drives, self.run.config)

    def trials(self, checkpoint: int) -> TrialSource:
        return trials_from(runner_of(self.run, checkpoint).lab_drives, self.run.config)

    def steered_trials(self, checkpoint: int) -> TrialSource:
        runner = runner_of(self.run, checkpoint)
        drives = lab_drives(runner.model, runner.controller, runner.test_starts.tolist())
        return trials_from(drives, self.run.config)

    def donor(self, selection: Selection) -> Knob:
        track = selected_on_a_track(self.run, selection.bare_episode).fact("track")
        return Knob("track", 0, _LAST_DONOR, min(track + 1, _LAST_DONOR), step=1)

    def lab_report(self, checkpoint: int, shared: LabReport) -> LabReport:
        """Add each clamp's score, and an intervention's score on every track, to the report."""
        scan = scan_job(self.run, checkpoint).result()
        tracks = self.run.runner(checkpoint).lab_starts
        shared.values.update(simulator="fast", tracks=tracks, score=scan.baseline[0].mean())
        for neuron, (scores,) in zip(shared.values["neurons"], scan.clamped, strict=True):
            error = standard_error(scores - scan.baseline[0])
            neuron.update(clamped_score=scores.mean(), standard_error=error)
        if shared.intervention:
            effects = effects_job(self.run, checkpoint, shared.intervention).result()
            shared.values["intervention"].update(
                baseline=effects.baseline[0, 0],
                altered=effects.altered[0, 0],
                random=effects.random.reshape(-1, len(tracks)),
                donor_speed=None,
            )
        return shared
