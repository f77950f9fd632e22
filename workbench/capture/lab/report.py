"""The lab's tables, and all its results as JSON values."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from workbench.lab.plotting import r2_table
from workbench.core.statistics import correlation_interval
from workbench.capture.lab.effects import MEASURES, effects_job, effects_table
from workbench.capture.lab.finder import Findings, Member, finder_job
from workbench.capture.lab.losses import Loss
from workbench.capture.lab.probing import UNSEEN_STEPS, Emergence, emergence_job, probes_job
from workbench.capture.runner import EPISODES, subject_of
from workbench.capture.lab.timing import RISE_STEPS, Survey, survey_job
from workbench.capture.constants import CATCH, CONDITIONS
from workbench.core.interventions import Intervention
from workbench.plots.plot import Cell, Column, Table
from workbench.store import RunFolder

_LEGEND = "In, Out: weights. Clamp, Cut: mean reward lost. Delay: % carried."
_CHAIN = Column(
    "Chain", numeric=False, help="✓ marks a causal chain, and – the best for a role on its own."
)
_R = Column(
    "r", "z.2f", help="Its output before the object vanishes, against the step of the catch."
)
_CLAMP = Column("Clamp", "z.3f", help="The mean reward lost when it is held at its mean.")
_MARGIN = Column("±", ".3f", help="Half the width of that loss's interval.")
_CAUGHT = Column("Caught", "z.1f", help="Points of capture rate lost.")


def neuron_table(survey: Survey, catch_weights: np.ndarray) -> Table:
    columns = (
        Column("#"),
        _R,
        _CLAMP,
        _MARGIN,
        _CAUGHT,
        Column("Out", "z.2f", help="Its weight to catch-Q."),
        Column(
            "Rise",
            "z.0f",
            help=f"Its % of catch-Q's rise in the {RISE_STEPS} steps before a catch.",
        ),
    )
    lost = [loss.return_lost for loss in survey.clamps]
    values = np.column_stack(
        [
            survey.wiring.r,
            lost,
            [_margin(loss) for loss in survey.clamps],
            100 * (survey.capture_rate - survey.clamped_capture_rate),
            catch_weights,
            100 * survey.wiring.rise,
        ]
    )
    note = (
        f"{EPISODES:,} held-out max episodes: reward {survey.reward:z.3f}, "
        f"{100 * survey.capture_rate:.2f}% caught. r shows correlation. "
        f"Clamp shows cause, as mean reward lost; the median neuron costs {np.median(lost):z.3f}. "
        "±: the 95% interval. Caught: points of capture rate lost. "
        "Out: its weight to catch-Q. Rise: its % of catch-Q's rise."
    )
    return Table(columns, [(k, *row) for k, row in enumerate(values.tolist())], "neuron", note=note)


def findings_table(findings: Findings) -> Table:
    """A row for each neuron of the best chains, and for each role's best candidates."""
    members = _shown_members(findings)
    rows: list[tuple[Cell, ...]] = [
        (
            chain,
            member.role,
            member.neuron,
            member.r_steps,
            member.weight_in,
            member.weight_out,
            str(member.sends_to),
            member.clamp.return_lost,
            member.cut.return_lost,
            100 * member.delay_carried,
        )
        for chain, member in members
    ]
    columns = (
        _CHAIN,
        Column("Role", numeric=False),
        Column("#"),
        _R,
        Column(
            "In",
            "z.1f",
            help="A detector's strongest weight from object x; else the weight of its link in.",
        ),
        Column("Out", "z.1f", help="The weight of its link onward."),
        Column("To"),
        replace(_CLAMP, format="z.2f"),
        Column("Cut", "z.2f", help="The mean reward lost when its link onward is cut to its mean."),
        Column(
            "Delay",
            "z.0f",
            help="The % of the slowest launch's delay that follows when it alone is patched.",
        ),
    )
    note = f"{findings.summary} {_LEGEND}" if rows else findings.summary
    return Table(columns, rows, "neuron", [member.neuron for _, member in members], note)


def lesions_table(findings: Findings) -> Table:
    """The evidence for `findings_table`: each clamp and cut, with its interval and its control."""
    rows: list[tuple[Cell, ...]] = []
    neurons = []
    for chain, member in _shown_members(findings):
        for name, loss, cost in (
            (f"clamp {member.neuron}", member.clamp, member.clamp_cost),
            (f"{member.neuron} → {member.sends_to}", member.cut, member.cut_cost),
        ):
            rows.append((chain, name, loss.return_lost, _margin(loss), loss.control, 100 * cost))
            neurons.append(member.neuron)
    columns = (
        _CHAIN,
        Column("Lesion", numeric=False),
        Column("Lost", "z.3f", help="The mean reward lost, paired by start."),
        _MARGIN,
        Column("Others", "z.3f", help="The median loss when the same is done to random neurons."),
        _CAUGHT,
    )
    note = (
        f"Mean reward lost in {EPISODES:,} held-out max episodes. An arrow is a cut. "
        "±: the 95% interval, widened for the number of chains tried. "
        "Others: the median loss for random neurons. Caught: points of capture rate lost."
    )
    if findings.chains:
        least = findings.chains[0].least_loss
        note += f" A lesion matters if its whole interval is above both {least:.3f} and Others."
    return Table(columns, rows, "neuron", neurons, note if rows else findings.summary)


def _shown_members(findings: Findings) -> list[tuple[str, Member]]:
    """Each with what the Chain column says of it."""
    members = [
        (f"{rank} ✓" if chain.causal else f"{rank}", member)
        for rank, chain in enumerate(findings.chains[:3], start=1)
        for member in chain.members
    ]
    return members + [("–", member) for member in findings.candidates]


def _margin(loss: Loss) -> float:
    return loss.interval[1] - loss.return_lost


def probes_table(emergence: Emergence, checkpoint: int) -> Table:
    at = emergence.checkpoints.index(checkpoint)
    fit = {
        target: {reader: float(values[at]) for reader, values in r2.items()}
        for target, r2 in emergence.r2.items()
    }
    return r2_table(fit, f"{UNSEEN_STEPS} steps after the object vanishes")


def probe(
    run: RunFolder, checkpoint: int | None, intervention: Intervention
) -> tuple[dict[str, Any], list[Table]]:
    checkpoint = run.resolve(checkpoint)
    subject = subject_of(run, checkpoint)
    intervention.check(subject.neurons)
    survey, findings = survey_job(run, checkpoint).result(), finder_job(run, checkpoint).result()
    emergence, catch_weights = emergence_job(run).result(), subject.weights["output"][CATCH]
    neurons = [
        {
            "neuron": k,
            "r_steps": r,
            "r_interval": correlation_interval(r, len(survey.caught))[1:],
            "r_steps_given_vanishing": survey.r_given_vanishing[k],
            "return_lost": survey.clamps[k].return_lost,
            "return_lost_interval": survey.clamps[k].interval,
            "return_lost_control": survey.clamps[k].control,
            "clamped_capture_rate": survey.clamped_capture_rate[k],
            "catch_weight": catch_weights[k],
            "rise_share": survey.wiring.rise[k],
            "delay_carried": findings.delay_carried[k],
        }
        for k, r in enumerate(survey.wiring.r)
    ]
    report: dict[str, Any] = {
        "run": str(run.path),
        "checkpoint": checkpoint,
        "episodes": EPISODES,
        "caught": len(survey.caught),
        "reward": survey.reward,
        "capture_rate": survey.capture_rate,
        "neurons": neurons,
        "summary": findings.summary,
        "chains": [
            {
                "neurons": chain.neurons,
                "needed": chain.needed,
                "causal": chain.causal,
                "lesions_that_matter": chain.lesions_that_matter,
            }
            | asdict(chain)
            for chain in findings.chains
        ],
        "chains_tried": len(findings.tried),
        "chance_of_a_chain": findings.chance,
        "candidates": list(map(asdict, findings.candidates)),
        "probes": asdict(probes_job(run, checkpoint).result()),
        "emergence": asdict(emergence),
    }
    tables = [
        neuron_table(survey, catch_weights),
        probes_table(emergence, checkpoint),
        findings_table(findings),
        lesions_table(findings),
    ]
    if intervention:
        effects = effects_job(run, checkpoint, intervention).result()
        report["intervention"] = asdict(intervention) | {
            "baseline": _named(effects.baseline),
            "altered": _named(effects.altered),
            "random": list(map(_named, effects.random)),
            "change": _named(effects.change),
            "change_interval": _named(np.stack([effects.low, effects.high], axis=-1)),
            "random_change": list(map(_named, effects.random_change)),
        }
        tables.append(effects_table(effects))
    return report, tables


def _named(table: np.ndarray) -> dict[str, dict[str, Any]]:
    return {
        name: dict(zip(MEASURES, row.tolist(), strict=True))
        for name, row in zip(CONDITIONS, table, strict=True)
    }
