"""The lab's tables, and all its results as JSON values."""

from dataclasses import asdict
from typing import Any

import numpy as np

from workbench.analysis.figures import r2_table
from workbench.analysis.statistics import correlation_interval
from workbench.capture.lab.effects import MEASURES, effects_job, effects_table
from workbench.capture.lab.finder import Findings, Member, finder_job
from workbench.capture.lab.probing import UNSEEN_STEPS, Emergence, emergence_job, probes_job
from workbench.capture.lab.subject import EPISODES, subject_of
from workbench.capture.lab.survey import RISE_STEPS, Survey, survey_job
from workbench.capture.terms import CATCH, CONDITIONS
from workbench.intervention import Intervention
from workbench.plot import Cell, Column, Table
from workbench.store import RunFolder

_LEGEND = "In, Out: weights. Clamp, Cut: points of capture rate lost. Delay: % carried."
_R = Column(
    "r", "z.2f", help="Its output before the object vanishes, against the step of the catch."
)
_CLAMP = Column("Clamp", "z.1f", help="Points of capture rate lost when it is held at its mean.")


def neuron_table(survey: Survey, catch_weights: np.ndarray) -> Table:
    columns = (
        Column("#"),
        _R,
        _CLAMP,
        Column("To catch", "z.2f", help="Its weight to catch-Q."),
        Column(
            "Rise, %",
            "z.0f",
            help=f"Its share of catch-Q's rise in the {RISE_STEPS} steps before a catch.",
        ),
    )
    costs = 100 * (survey.capture_rate - survey.clamped_capture_rate)
    values = np.column_stack([survey.wiring.r, costs, catch_weights, 100 * survey.wiring.rise])
    note = (
        f"{EPISODES:,} held-out max episodes, {100 * survey.capture_rate:.2f}% caught. "
        "r shows correlation. Clamp shows cause, as points of capture rate lost."
    )
    return Table(columns, [(k, *row) for k, row in enumerate(values.tolist())], "neuron", note=note)


def findings_table(findings: Findings) -> Table:
    groups: list[tuple[str, Member]] = [
        (f"{rank}" + " ✓" * chain.causal, member)
        for rank, chain in enumerate(findings.chains[:3], start=1)
        for member in chain.members
    ]
    groups += [("–", member) for member in findings.candidates]
    rows: list[tuple[Cell, ...]] = [
        (
            group,
            each.role,
            each.neuron,
            each.r_steps,
            each.weight_in,
            each.weight_out,
            str(each.sends_to),
            100 * each.clamp_cost,
            100 * each.cut_cost,
            100 * each.delay_carried,
        )
        for group, each in groups
    ]
    columns = (
        Column(
            "Chain",
            numeric=False,
            help="✓ marks a causal chain, and – the best for a role on its own.",
        ),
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
        _CLAMP,
        Column("Cut", "z.1f", help="Points of capture rate lost when its link onward is cut."),
        Column(
            "Delay",
            "z.0f",
            help="The % of the slowest launch's delay that follows when it alone is patched.",
        ),
    )
    return Table(
        columns,
        rows,
        "neuron",
        [member.neuron for _, member in groups],
        findings.summary + f" {_LEGEND}" * bool(rows),
    )


def probes_table(emergence: Emergence, checkpoint: int) -> Table:
    at = emergence.checkpoints.index(checkpoint)
    fit = {
        target: {reader: float(each[at]) for reader, each in r2.items()}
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
        "capture_rate": survey.capture_rate,
        "neurons": neurons,
        "summary": findings.summary,
        "chains": [
            {"neurons": each.neurons, "needed": each.needed, "causal": each.causal} | asdict(each)
            for each in findings.chains
        ],
        "chance_of_a_chain": findings.chance,
        "candidates": list(map(asdict, findings.candidates)),
        "probes": asdict(probes_job(run, checkpoint).result()),
        "emergence": asdict(emergence),
    }
    tables = [
        neuron_table(survey, catch_weights),
        probes_table(emergence, checkpoint),
        findings_table(findings),
    ]
    if intervention:
        effects = effects_job(run, checkpoint, intervention).result()
        report["intervention"] = asdict(intervention) | {
            "baseline": _named(effects.baseline),
            "altered": _named(effects.altered),
            "random": list(map(_named, effects.random)),
        }
        tables.append(effects_table(effects))
    return report, tables


def _named(table: np.ndarray) -> dict[str, dict[str, float]]:
    return {
        name: dict(zip(MEASURES, row, strict=True))
        for name, row in zip(CONDITIONS, table, strict=True)
    }
