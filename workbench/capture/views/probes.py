"""What can be read from the hidden state at each stage of training."""

import numpy as np

from workbench.analysis.plotting import r2_axis, r2_lines
from workbench.capture.config import CaptureRun
from workbench.capture.lab.probing import TARGETS, UNSEEN_STEPS, emergence_job
from workbench.capture.views.learning import episodes_axis
from workbench.core.messages import Message
from workbench.plots.plot import Comparable, Cursor, Plot, visible
from workbench.plots.selection import Knob, Selection

TARGET = Knob.choice("target", *TARGETS)


def emergence(run: CaptureRun, selection: Selection) -> Plot:
    """Plot a probe's R² for the chosen target at each checkpoint, beside its controls."""
    result = emergence_job(run).result()
    target = selection.option_of(TARGET)
    axis, unit = episodes_axis(run.config.training.episodes)
    trained = np.array(result.checkpoints) / unit
    lines = r2_lines(trained, result.r2[target])
    return Plot(
        x=axis,
        y=r2_axis(target, result.r2[target]),
        marks=[visible(line) for line in lines],
        cursor=Cursor("checkpoint", trained),
        note=Message("Probed on unseen step {count}, at each checkpoint.", count=UNSEEN_STEPS),
        comparable=Comparable(lines[:2]),
    )
