"""What the racing study adds to the lab's JSON values."""

from workbench.analysis.ablations import effects_job, scan_job
from workbench.analysis.neuron_table import clock_fixed_columns
from workbench.analysis.probes import readout_job
from workbench.core.statistics import standard_error
from workbench.plots.plot import Column
from workbench.racing.config import RacingRun
from workbench.racing.lab.recording import TARGETS
from workbench.runs.lab_types import LabReport, NeuronColumns


def neuron_columns(run: RacingRun, checkpoint: int) -> NeuronColumns:
    """Each unit's correlation with each probed quantity, under a short title."""
    r = readout_job(run, checkpoint).result().correlations
    columns = [
        (Column(title, "z.2f", help=f"Pearson's r with {target}."), r[target].r)
        for title, target in zip(("Speed", "Curve", "Side"), TARGETS, strict=True)
    ]
    note = "Speed, Curve and Side are r with the speed, the curvature ahead and the offset."
    return NeuronColumns(columns, clock_fixed_columns(run, checkpoint), note)


def lab_report(run: RacingRun, checkpoint: int, shared: LabReport) -> LabReport:
    """The lab's results, with each clamp's score and an intervention's score on every track."""
    scan = scan_job(run, checkpoint).result()
    tracks = run.runner(checkpoint).lab_starts
    shared.values.update(simulator="fast", tracks=tracks, score=scan.baseline[0].mean())
    for neuron, (scores,) in zip(shared.values["neurons"], scan.clamped, strict=True):
        error = standard_error(scores - scan.baseline[0])
        neuron.update(clamped_score=scores.mean(), standard_error=error)
    if shared.intervention:
        effects = effects_job(run, checkpoint, shared.intervention).result()
        shared.values["intervention"].update(
            baseline=effects.baseline[0, 0],
            altered=effects.altered[0, 0],
            random=effects.random.reshape(-1, len(tracks)),
            donor_speed=None,
        )
    return shared
