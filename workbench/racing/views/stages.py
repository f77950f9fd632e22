"""The stages' progress, and the two networks' losses."""

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.progress import duration
from workbench.plots.colours import series_style
from workbench.plots.plot import Axis, Line, Mark, Plot, Text, boxes, padded, visible
from workbench.plots.selection import Selection
from workbench.racing.config import RacingRun
from workbench.racing.diagnostics import active_dimensions
from workbench.racing.plan import StageState, stage_states


def stages(run: RacingRun, selection: Selection) -> Plot:
    states = stage_states(run)
    lanes = -np.arange(len(states))
    shares = [100 * state.done / state.plan.total for state in states]
    marks: list[Mark] = [
        boxes(0, 100, lanes - 0.4, lanes + 0.4, "grey", 0.12),
        boxes(0, shares, lanes - 0.4, lanes + 0.4, "sky", 0.45),
    ]
    for lane, state in zip(lanes.tolist(), states, strict=True):
        count = f"{state.done:,} of {state.plan.total:,} {state.plan.unit}"
        marks += [
            Text(1.5, lane, count, align="left"),
            Text(98.5, lane, _time(state), align="right"),
        ]
    return Plot(
        x=Axis("Done, %", (0, 100)),
        y=Axis(
            "",
            (0.5 - len(states), 0.5),
            [(-lane, each.plan.title) for lane, each in enumerate(states)],
        ),
        marks=marks,
        height_ratio=0.3,
        lines=11,
        narrowest=30,
    )


def vae_loss(run: RacingRun, selection: Selection) -> Plot:
    config = run.config.vae
    note = f"The loss is the error + {config.kl_weight:g} × KL."
    active = active_dimensions(run)
    if active is not None:
        note += f" {active} of {config.latent} dimensions of z are active"
        note += "." if active else ": the VAE has collapsed, and draws one picture for every frame."
    series = {"error": "weighted squared error", "kl": "KL, nats"}
    return _losses(run, "vae", series, "Per frame", note, "The VAE learns in stage II.")


def rnn_loss(run: RacingRun, selection: Selection) -> Plot:
    series = {"z_loss": "next z", "baseline": "baseline: next z = this z", "reward_loss": "reward"}
    note = "Negative log likelihoods; z's are per dimension, and may fall below 0. Lower is better."
    return _losses(run, "rnn", series, "Loss, nats", note, "The MDN-RNN learns in stage IV.")


def _time(state: StageState) -> str:
    if state.done == state.plan.total:
        return duration(state.seconds)
    return f"{duration(state.left)} {'left' if state.done else 'expected'}"


def _losses(
    run: RacingRun, stage: str, series: dict[str, str], axis: str, note: str, waiting: str
) -> Plot:
    log = run.stage(stage).log("updates", *series)
    made = log["updates"] > 0
    if not made.any():
        raise WorkbenchError(waiting)
    updates, values = np.cumsum(log["updates"])[made], [log[name][made] for name in series]
    # The first losses dwarf the rest, and would flatten the curves.
    shown = np.concatenate([each[min(len(each) // 25, 4) :] for each in values])
    return Plot(
        x=Axis("Updates", (0, 1.02 * updates[-1])),
        y=Axis(axis, padded(np.r_[shown, 0])),
        marks=[
            visible(Line(updates, each, *series_style(index), label=label))
            for index, (each, label) in enumerate(zip(values, series.values(), strict=True))
            if np.isfinite(each).any()
        ],
        note=note,
    )
