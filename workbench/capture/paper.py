"""Goto, Matsumoto and Shibata's figures and claims, from our runs."""

from collections.abc import Iterator, Sequence

import numpy as np

from workbench.analysis.statistics import correlation_interval, mean_interval, share_interval
from workbench.capture.config import config_of
from workbench.capture.evaluation import PUBLISHED, saved_scores, table_one
from workbench.capture.lab.finder import ROLES, Findings, finder_job
from workbench.capture.lab.replay import episode_of
from workbench.capture.lab.report import findings_table
from workbench.capture.lab.survey import survey_job
from workbench.capture.terms import CONDITIONS
from workbench.paper import (
    Claim,
    PaperFigure,
    PaperTable,
    Reproduction,
    Shot,
    against,
    assumptions_table,
)
from workbench.selection import Selection
from workbench.store import RunFolder

_PAPERS_CATCH = 18


def reproduction(given: Sequence[RunFolder], bundled: Sequence[RunFolder]) -> Reproduction:
    """The first run gives the figures. Every run is held to Table 1."""
    runs = given or bundled
    run, findings = runs[0], finder_job(runs[0], None).result()
    tables = [
        PaperTable(
            f"table-1{f'-{index + 1}' * bool(index)}",
            f"Table 1 for {each.name}.",
            table_one(saved_scores(each.checkpoint()), config_of(each).task, each.resolve(None)),
        )
        for index, each in enumerate(runs)
    ]
    tables += [
        PaperTable(
            "circuit",
            f"Candidates for the paper's circuit in {run.name}, "
            "with the tests that it did not make.",
            findings_table(findings),
        ),
        PaperTable(
            "assumptions",
            f"Settings that the paper leaves open, as {run.name} has them.",
            assumptions_table(config_of(run)),
        ),
    ]
    return Reproduction(
        title=(
            "Emergence of the prediction ability by reinforcement learning using a recurrent "
            "neural network"
        ),
        authors="Goto, Matsumoto and Shibata",
        summary=[
            *map(_about, runs),
            "Intervals are 95%, over held-out episodes of one trained network. They say nothing of "
            "how other seeds would turn out. The paper gives neither counts nor spread.",
        ],
        claims=[
            *(claim for each in runs for claim in _table_claims(each)),
            *_circuit_claims(run, findings),
        ],
        figures=_figures(run, findings),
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


def _about(run: RunFolder) -> str:
    config = config_of(run)
    learner = "the paper's learner" if config.learner.method == "paper" else "our own learner"
    blank = (
        "all inputs are blanked, as the paper says"
        if config.task.blank == "all"
        else "the agent still sees its own y, which is our assumption"
    )
    return (
        f"{run.name}: seed {run.manifest.seed}, {learner}, {run.resolve(None):,} episodes. "
        f"While the object is invisible, {blank}."
    )


def _table_claims(run: RunFolder) -> Iterator[Claim]:
    scores = saved_scores(run.checkpoint())
    for condition in CONDITIONS:
        score, published = scores[condition], PUBLISHED[condition]
        caught = round(score.capture_rate * score.episodes)
        for measure, title, unit, digits, count, (value, low, high) in (
            (
                "reward",
                "reward",
                1,
                3,
                score.episodes,
                mean_interval(score.reward, score.reward_std, score.episodes),
            ),
            (
                "capture_rate",
                "caught, %",
                100,
                2,
                score.episodes,
                share_interval(caught, score.episodes),
            ),
            (
                "distance",
                "distance",
                1,
                3,
                caught,
                mean_interval(score.distance, score.distance_std, caught),
            ),
        ):
            ours = (
                f"{unit * value:.{digits}f} [{unit * low:.{digits}f}, "
                f"{unit * high:.{digits}f}], n = {count:,}"
                if count
                else "none caught"
            )
            verdict = against(low, high, published[measure], measure != "distance")
            yield Claim(
                f"Table 1, {condition}: {title} ({run.name})",
                f"{unit * published[measure]:.{digits - (measure != 'reward')}f}",
                ours,
                verdict,
            )


def _circuit_claims(run: RunFolder, findings: Findings) -> Iterator[Claim]:
    ideal, published = saved_scores(run.checkpoint())["ideal"], PUBLISHED["ideal"]["reward"]
    value, low, high = mean_interval(ideal.reward, ideal.reward_std, ideal.episodes)
    ours = f"{value:.4f} [{low:.4f}, {high:.4f}], n = {ideal.episodes:,}"
    yield Claim(
        "The ideal agent's reward",
        f"{published}",
        ours,
        against(low - 5e-4, high + 5e-4, published),
    )

    example = episode_of(run, Selection())
    on_time = example.outcome == "caught" and abs(len(example) - 1 - _PAPERS_CATCH) <= 1
    ours = f"{example.outcome} at step {len(example) - 1}, n = 1"
    yield Claim(
        "The example is caught unseen",
        f"at step {_PAPERS_CATCH}",
        ours,
        "reproduced" if on_time else "not reproduced",
    )

    survey, detector = survey_job(run, None).result(), _members(findings)["detector"]
    r, low, high = correlation_interval(survey.wiring.r[detector], len(survey.caught))
    ours = (
        "no catches"
        if np.isnan(low)
        else f"neuron {detector}: r = {r:.3f} [{low:.3f}, {high:.3f}], n = {len(survey.caught):,}"
    )
    correlates = any(
        member.role == "detector" and abs(member.r_steps) >= 0.6 for member in findings.candidates
    )
    yield Claim(
        "A neuron's early output correlates with the steps to the catch",
        "yes; no r given",
        ours,
        "reproduced" if correlates else "not reproduced",
    )

    best = findings.chains[0] if findings.chains else None
    yield Claim(
        "A detector, a relay and a trigger time the catch",
        "30 → 13 → 38, read off plots",
        findings.summary,
        "not reproduced" if best is None else "reproduced" if best.causal else "partly",
    )


def _members(findings: Findings) -> dict[str, int]:
    """The best chain's; else the best for each role on its own; else neuron 0."""
    members = findings.chains[0].members if findings.chains else findings.candidates
    return dict.fromkeys(ROLES, 0) | {each.role: each.neuron for each in reversed(members)}


def _figures(run: RunFolder, findings: Findings) -> list[PaperFigure]:
    members = _members(findings)
    found = "of the best chain" if findings.chains else "that fits best, though there is no chain"

    def of(view: str, role: str = "") -> Shot:
        return Shot(view, [run], Selection(neuron=members.get(role, 0)))

    def trace(role: str) -> tuple[str, list[Shot]]:
        return f"Neuron {members[role]}, the {role} {found}.", [of("neuron-trace", role)]

    figures = (
        ("The task (a) and the network (b).", [of("field"), of("network")]),
        ("The local code.", [of("local-code")]),
        ("The learning curve.", [of("learning-curve")]),
        (
            "The example: the object's path, and the agent's y against the object's x.",
            [of("agent-path")],
        ),
        ("The example: all four Q values.", [of("q-values")]),
        ("Catch-Q at four speeds.", [of("sweep")]),
        trace("detector"),
        ("Its weights from the inputs for the object's x.", [of("input-weights", "detector")]),
        (
            "Its output before the object vanishes, against the steps to the catch.",
            [of("neuron-steps", "detector")],
        ),
        trace("relay"),
        trace("trigger"),
    )
    return [
        PaperFigure(f"figure-{number:02}", *figure)
        for number, figure in enumerate(figures, start=1)
    ]
