"""The stages' progress, and the two networks' losses."""

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, sentences, translatable
from workbench.core.progress import duration
from workbench.plots.colours import series_style
from workbench.plots.plot import Axis, Line, Mark, Plot, Text, boxes, padded_limits, visible
from workbench.plots.selection import Selection
from workbench.racing.config import RacingRun
from workbench.racing.diagnostics import active_dimensions
from workbench.racing.plan import StageState, stage_states


def stages(run: RacingRun, selection: Selection) -> Plot:
    """Draw a progress bar for each stage of training."""
    states = stage_states(run)
    lanes = -np.arange(len(states))
    shares = [100 * state.done / state.plan.total for state in states]
    marks: list[Mark] = [
        boxes(0, 100, lanes - 0.4, lanes + 0.4, "grey", 0.12),
        boxes(0, shares, lanes - 0.4, lanes + 0.4, "sky", 0.45),
    ]
    for lane, state in zip(lanes.tolist(), states, strict=True):
        count = Message(
            "{done:,} of {total:,} {unit}",
            done=state.done,
            total=state.plan.total,
            unit=translatable(state.plan.unit),
        )
        marks += [
            Text(1.5, lane, count, align="left"),
            Text(98.5, lane, _time(state), align="right"),
        ]
    return Plot(
        x=Axis("Done (%)", (0, 100)),
        y=Axis(
            "",
            (0.5 - len(states), 0.5),
            [(-lane, state.plan.title) for lane, state in enumerate(states)],
        ),
        marks=marks,
        height_ratio=0.3,
        lines=11,
        narrowest=30,
    )


def vae_loss(run: RacingRun, selection: Selection) -> Plot:
    """Plot the VAE's reconstruction error and KL divergence through training."""
    config = run.config.vae
    note: str = Message("The loss is the error + {weight:g} × KL.", weight=config.kl_weight)
    active = active_dimensions(run)
    if active is not None:
        template = (
            "{active} of {count} dimensions of z are active."
            if active
            else "{active} of {count} dimensions of z are active: the VAE has collapsed, "
            "and draws one picture for every frame."
        )
        note = sentences(note, Message(template, active=active, count=config.latent))
    series = {"error": "weighted squared error", "kl": "KL, nats"}
    return _losses(run, "vae", series, "Per frame", note, "The VAE learns in stage II.")


def rnn_loss(run: RacingRun, selection: Selection) -> Plot:
    """Plot the MDN-RNN's losses through training, beside the baseline's."""
    series = {"z_loss": "next z", "baseline": "baseline: next z = this z", "reward_loss": "reward"}
    note = "Negative log likelihoods; z's are per dimension, and may fall below 0. Lower is better."
    return _losses(run, "rnn", series, "Loss, nats", note, "The MDN-RNN learns in stage IV.")


def _time(state: StageState) -> str:
    if state.done == state.plan.total:
        return duration(state.seconds)
    return Message("{time} left" if state.done else "{time} expected", time=duration(state.left))


def _losses(
    run: RacingRun, stage: str, series: dict[str, str], axis: str, note: str, waiting: str
) -> Plot:
    log = run.stage(stage).log("updates", *series)
    made = log["updates"] > 0
    if not made.any():
        raise WorkbenchError(waiting)
    updates = np.cumsum(log["updates"])[made]
    values = [log[name][made] for name in series]
    # The first losses dwarf the rest, and would flatten the curves.
    settled = np.concatenate([loss[min(len(loss) // 25, 4) :] for loss in values])
    return Plot(
        x=Axis("Updates", (0, 1.02 * updates[-1])),
        y=Axis(axis, padded_limits(np.r_[settled, 0])),
        marks=[
            visible(Line(updates, loss, *series_style(index), label=label))
            for index, (loss, label) in enumerate(zip(values, series.values(), strict=True))
            if np.isfinite(loss).any()
        ],
        note=note,
    )
