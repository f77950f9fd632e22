"""Goto, Matsumoto and Shibata's figures and tables, from our runs."""

from collections.abc import Sequence
from dataclasses import replace

from workbench.capture import prediction, remembered
from workbench.capture.claims import claims, method, prediction_claims, training_of
from workbench.capture.config import CaptureRun
from workbench.capture.evaluation import saved_scores
from workbench.capture.lab.finder import ROLES, Findings, finder_job
from workbench.capture.lab.report import findings_table, lesions_table
from workbench.capture.lab.timing import lagged_correlation
from workbench.capture.runner import runner_of
from workbench.capture.table_one import table_one, why_not_comparable
from workbench.capture.views.common import widens_gaps
from workbench.capture.views.neurons import CLOCK
from workbench.comparison.arms import Arm, arms_of
from workbench.comparison.lab_report import finished_runs
from workbench.comparison.tables import format_estimate
from workbench.core.files import full_name
from workbench.core.messages import Message, sentences, translatable
from workbench.plots.plot import Column, Table
from workbench.plots.selection import Selection
from workbench.runs.paper import PaperFigure, PaperTable, Reproduction, Shot, assumptions_table

STUDY = "prediction-study"
TESTS = (*remembered.TESTS, *prediction.TESTS)


def reproduction(given: Sequence[CaptureRun], bundled: Sequence[CaptureRun]) -> Reproduction:
    """Set runs beside the paper. The first gives the figures, and every one a Table 1.

    Args:
        given: The user's runs.
        bundled: Used if there are none, with those on the paper's task first. The bundled study
            then answers the paper's question over seeds.
    """
    study = [run for run in bundled if run.path.parents[1].name == STUDY]
    singles = [run for run in bundled if run not in study]
    runs = given or sorted(singles, key=lambda run: bool(why_not_comparable(run.config.task)))
    seeds = given or study
    answers = [
        (arm, prediction.answers(finished_runs(arm), TESTS)) for arm in arms_of(seeds) if arm.scores
    ]
    run = runs[0]
    findings = finder_job(run, None).result()
    tables = [_table_one(scored, number) for number, scored in enumerate(runs, start=1)]
    tables += [
        PaperTable(
            "prediction", "Does prediction emerge? Our tests, over seeds.", _answers_table(answers)
        ),
        PaperTable(
            "circuit",
            f"Candidates for the paper's circuit in {full_name(run.path)}, "
            "with the tests that it did not make.",
            findings_table(findings),
        ),
        PaperTable(
            "lesions",
            f"Each clamp and cut of those candidates in {full_name(run.path)}, "
            "with its interval and its control.",
            lesions_table(findings),
        ),
        PaperTable(
            "assumptions",
            f"What the paper leaves open, and where {full_name(run.path)} departs from it.",
            assumptions_table(run.config),
        ),
    ]
    return Reproduction(
        title=(
            "Emergence of the prediction ability by reinforcement learning using a recurrent "
            "neural network"
        ),
        authors="Goto, Matsumoto and Shibata",
        summary=[*map(_about, runs), f"Figures 1 to 11 show {full_name(run.path)}."],
        claims=[
            *claims(runs, findings, _members(findings)["detector"]),
            *(
                claim
                for arm, arm_answers in answers
                for claim in prediction_claims(arm, arm_answers)
            ),
        ],
        method=method(runs),
        figures=[*_figures(run, findings), _steering_figure(seeds)],
        tables=tables,
        readings=[
            "A catch is judged on the state just seen, and the agent stays within the walls.",
            "The invisible region's ends are two sorted uniform draws.",
            "Each input is a raised cosine, four spacings wide.",
            "Hidden neurons start each episode at 0. Steps and neurons count from 0.",
            "The mean distance is over the episodes that were caught.",
            "The four speeds are evenly spaced, and the example's agent starts at its lowest y.",
        ],
    )


def _answers_table(answers: Sequence[tuple[Arm, Sequence[prediction.Answer]]]) -> Table:
    titles = ("Arm", "Question", "Measure", "Mean", "Seeds that pass", "Answer")
    rows = [
        (
            arm.name,
            answer.test.question,
            answer.test.measure,
            format_estimate(answer.mean, 3),
            f"{answer.passed}/{len(answer.outcomes)}",
            answer.in_words,
        )
        for arm, arm_answers in answers
        for answer in arm_answers
    ]
    columns = [Column(titles[0], numeric=False, role="arm")]
    columns += [Column(title, numeric=title in titles[3:5]) for title in titles[1:]]
    return Table(columns, rows, note=sentences(remembered.CRITERIA, prediction.CRITERIA))


def _steering_figure(seeds: Sequence[CaptureRun]) -> PaperFigure:
    caption = "Not in the paper: how the catch moves when the time of arrival is steered."
    return PaperFigure(
        "steering",
        caption,
        [Shot("steering-seeds", seeds)],
        why_not_comparable(seeds[0].config.task),
    )


def _about(run: CaptureRun) -> str:
    config = run.config
    text = f"{full_name(run.path)}: seed {run.manifest.seed}, {training_of(run)}"
    if config.learner.max_share:
        text += f", of which {config.learner.max_share:.0%} were in the max condition"
    if changed_task := why_not_comparable(config.task):
        return f"{text}. {changed_task} So it gets no verdict."
    return f"{text}. Its task is the paper's."


def _table_one(run: CaptureRun, number: int) -> PaperTable:
    table = table_one(saved_scores(run.checkpoint()), run.config.task, run.resolve(None))
    name = "table-1" if number == 1 else f"table-1-{number}"
    return PaperTable(name, f"Table 1 for {full_name(run.path)}.", table)


def _members(findings: Findings) -> dict[str, int]:
    """Return the neuron to show for each role: the best chain's, its best candidate, or 0."""
    members = findings.chains[0].members if findings.chains else findings.candidates
    return dict.fromkeys(ROLES, 0) | {member.role: member.neuron for member in reversed(members)}


def _role_title(role: str, findings: Findings) -> str:
    """Return the title of a role's figure, which says what the tests made of the chain."""
    if not findings.candidates:
        return Message("This network has no candidate {role}.", role=translatable(role))
    if not findings.chains:
        return Message("The best {role} on its own. There is no chain.", role=translatable(role))
    best = findings.chains[0]
    return Message(
        "Candidate {role}. The chain {chain} is {verdict}.",
        role=translatable(role),
        chain=" → ".join(map(str, best.neurons)),
        verdict=translatable(best.verdict),
    )


def _figures(run: CaptureRun, findings: Findings) -> list[PaperFigure]:
    members = _members(findings)

    def shot(view: str, role: str = "") -> Shot:
        return Shot(view, [run], Selection(neuron=members.get(role, 0)))

    def trace(role: str) -> tuple[str, list[Shot]]:
        title = _role_title(role, findings)
        caption = f"Neuron {members[role]} at four speeds. {title}"
        if findings.chains and role != ROLES[0]:
            sender = members[ROLES[ROLES.index(role) - 1]]
            r, control = lagged_correlation(runner_of(run, None), sender, members[role])
            caption += (
                f" With the step held fixed, it correlates with neuron {sender} one step earlier "
                f"by r = {r:z.2f}; for the other neurons the median size of r is {control:.2f}."
            )
        return caption, [replace(shot("neuron-trace", role), title=title)]

    against_steps = shot("neuron-steps", "detector")
    held_fixed = replace(against_steps, selection=against_steps.selection.with_knob(CLOCK, 1))
    figures = (
        ("The task (a) and the network (b).", [shot("field"), shot("network")]),
        ("The local code.", [shot("local-code")]),
        ("The learning curve.", [shot("learning-curve")]),
        (
            "The example: the object's path, and the agent's y against the object's x.",
            [shot("agent-path")],
        ),
        ("The example: all four Q values.", [shot("q-values")]),
        ("Catch-Q at four speeds.", [shot("sweep")]),
        trace("detector"),
        ("Its weights from the inputs for the object's x.", [shot("input-weights", "detector")]),
        (
            "Its output before the object vanishes, against the steps to the catch (a). A slow "
            "object both vanishes late and is caught late, so a mere clock would correlate too. "
            "In (b) each value is less its mean for objects that vanish at the same step.",
            [against_steps, held_fixed],
        ),
        trace("relay"),
        trace("trigger"),
    )
    numbered = []
    for number, (caption, shots) in enumerate(figures, start=1):
        caveat = why_not_comparable(run.config.task)
        if widens_gaps(run.config) and shots[0].view in ("q-values", "sweep"):
            caveat = sentences(caveat, "Our learner's outputs are not plain Q values.")
        numbered.append(PaperFigure(f"figure-{number:02}", caption, shots, caveat))
    return numbered
