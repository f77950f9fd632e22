"""Yamachi, Kamaya, Kudoh and Hara's figures and claims, from our runs."""

from collections.abc import Iterator, Sequence

import numpy as np

from workbench.analysis import comparison
from workbench.analysis.arms import Arm, arms_of
from workbench.analysis.differences import Difference, differences
from workbench.analysis.statistics import mean_interval
from workbench.errors import WorkbenchError
from workbench.paper import (
    Claim,
    PaperFigure,
    PaperTable,
    Reproduction,
    Shot,
    Verdict,
    against,
    assumptions_table,
)
from workbench.progress import counted
from workbench.racing.audit import audit
from workbench.racing.config import FilterConfig, RacingConfig, config_of
from workbench.racing.curve import read_curve
from workbench.racing.episodes import saved_episodes
from workbench.racing.evaluation import MEASURES, held_out_scores
from workbench.racing.terms import WHERE
from workbench.racing.views.learning import scores
from workbench.selection import Selection
from workbench.store import RunFolder

_ALL_DATA, _FILTERED = 800, 230
_ENOUGH_TRACKS = 100  # rare crashes decide the mean, and fewer tracks may hold none


def reproduction(given: Sequence[RunFolder], bundled: Sequence[RunFolder]) -> Reproduction:
    """The agent and the experiment are each the user's if given, and else the bundled one."""
    run = next(each for each in (*given, *bundled) if not each.manifest.pruned)
    if run.status != "finished":
        raise WorkbenchError(f"{run.path} has not finished; resume it first")
    studied = (
        given
        if given and _contrast(arms_of(given, MEASURES))
        else [each for each in bundled if each.manifest.pruned]
    )
    arms = arms_of(studied, MEASURES)
    everything, cut = _contrast(arms) or arms[:2]
    arms = [everything, *(arm for arm in arms if arm is not everything)]
    cut_against_all = next(found for found in differences(arms) if found.arm is cut)
    config, whose = config_of(run), "Your" if studied is given else "The bundled"
    generations = int(read_curve(cut.runs[0])["generation"].max(initial=0))
    return Reproduction(
        title="Performance Evaluation of Agent Learning by Training Data Selection",
        authors="Yamachi, Kamaya, Kudoh and Hara",
        summary=[
            f"Figures 1 to 7 show {run.name}: seed {run.manifest.seed}, "
            f"{counted(config.controller.generations, 'generations')}. "
            "Its departures from the paper's method are listed under Assumptions.",
            f"{whose} experiment gives Figures 8 and 9 and the comparison: {len(arms)} arms, "
            f"{len(studied)} runs of "
            f"{counted(generations, 'generations')}. "
            "The paper compared one run with one run.",
            "Published scores are from CarRacing-v0, and ours from v3. Intervals are 95%: "
            "over tracks for one agent, and over seeds for an arm.",
        ],
        claims=[*_agent_claims(run), *_filter_claims(cut_against_all)],
        figures=[
            *_figures(run, everything, cut),
            PaperFigure(
                "filter-study",
                "Beyond the paper: every arm's final scores (a), and each against all data (b).",
                [
                    Shot(view, [each for arm in arms for each in arm.runs])
                    for view in ("compare-scores", "compare-differences")
                ],
            ),
        ],
        tables=[
            PaperTable("scores", f"The scores of {run.name}.", scores([run], Selection())),
            PaperTable(
                "filter",
                f"The nine-point filter on the rollouts of {cut.name}, "
                f"seed {cut.runs[0].manifest.seed}.",
                audit(cut.runs[0])[1],
            ),
            PaperTable(
                "arms", "The arms of the experiment.", comparison.summary_table(arms, MEASURES)
            ),
            PaperTable(
                "differences",
                "Each arm against all data.",
                comparison.verdict_table(arms, MEASURES),
            ),
            PaperTable(
                "arm-settings", "What the arms change.", comparison.settings_table(arms, MEASURES)
            ),
            PaperTable(
                "assumptions",
                f"What the paper leaves open, and where {run.name} departs from it.",
                assumptions_table(config, RacingConfig()),
            ),
        ],
        readings=[
            "The centre point is the red car, so a frame is off the road when none of the "
            "nine reads road. Kerbs count as road.",
            "While the agent drives, the MDN-RNN's reward input is its own last prediction.",
            "The controller's outputs pass through tanh; gas is (t + 1) / 2, "
            "and brake is clipped at 0.",
            "We cannot know what the authors ran. "
            "An arm that collapses shows a possible cause, and no more.",
        ],
    )


def _contrast(arms: list[Arm]) -> list[Arm]:
    """The arm with all data, and the one with the paper's cut; or nothing."""
    plain = FilterConfig().build()
    by_data: dict[str, Arm] = {}
    for arm in reversed(arms):
        settings = config_of(arm.runs[0]).filter
        if arm.scores and settings.build() == plain and settings.equal == "epochs":
            by_data[settings.vae_data] = arm
    return [by_data["all"], by_data["cut"]] if {"all", "cut"} <= by_data.keys() else []


def _agent_claims(run: RunFolder) -> Iterator[Claim]:
    each, config, seconds = held_out_scores(run), config_of(run), read_curve(run)["seconds"]
    mean, low, high = mean_interval(each.mean(), each.std(), len(each))
    ours = (
        f"{mean:.1f} ± {each.std():.1f} [{low:.1f}, {high:.1f}], "
        f"{counted(len(each), 'tracks')} in {WHERE[config.training.held_out_simulator]}"
    )
    enough = len(each) >= _ENOUGH_TRACKS
    ours += "" if enough else f"; a verdict needs held_out_tracks = {_ENOUGH_TRACKS}"
    for what, published, number in (
        ("The agent's score", f"about {_ALL_DATA}", _ALL_DATA),
        ("Ha and Schmidhuber, World Models", "906 ± 21", 906),
        ("Tang, Nguyen and Ha, Neuroevolution of Self-Interpretable Agents", "914 ± 15", 914),
    ):
        verdict = against(low, high, number) if enough else "not tested"
        yield Claim(f"{what} ({run.name})", published, ours, verdict)
    pace, episodes = (
        seconds[-1] / len(seconds),
        config.controller.population * config.controller.tracks_per_solution,
    )
    ours = (
        f"{pace:.1f} s for {episodes} episodes in {WHERE[config.training.simulator]}, "
        f"over {counted(len(seconds), 'generations')}"
    )
    yield Claim(
        "Time for a generation",
        "12 minutes for 64 episodes",
        ours,
        against(pace / episodes, pace / episodes, 720 / 64, False),
    )


def _filter_claims(paired: Difference) -> Iterator[Claim]:
    everything, cut = paired.baseline, paired.arm

    def of(arm: Arm) -> str:
        seeds = counted(len(arm.scores), "seeds")
        return f"{comparison.stated(arm.estimate(), 1)}, {seeds}; mean {arm.measure}"

    shares = np.array([audit(run)[0]["kept_share"] for run in cut.runs if run.status == "finished"])
    ours = (
        f"{shares.mean():.1%}, "
        f"from {shares.min():.1%} to {shares.max():.1%} over {counted(len(shares), 'seeds')}"
    )
    yield Claim(
        "The filter keeps",
        "about a third",
        ours,
        "reproduced" if 0.25 <= shares.mean() <= 0.42 else "not reproduced",
    )
    _, low, high = everything.estimate()
    yield Claim(
        f"With all data ({everything.name})",
        f"about {_ALL_DATA}",
        of(everything),
        against(low, high, _ALL_DATA),
    )
    collapsed = cut.estimate().value <= _FILTERED
    yield Claim(
        f"With the filter ({cut.name})",
        f"at most about {_FILTERED}",
        of(cut),
        "reproduced" if collapsed else "not reproduced",
    )
    ours = (
        f"{comparison.stated(paired.estimate, 1)}, {len(paired.by_seed)} paired seeds: "
        f"{paired.verdict}"
    )
    verdicts: dict[str, Verdict] = {
        "lower": "reproduced" if collapsed else "partly",
        "higher": "not reproduced",
        "not told apart": "not reproduced",
    }
    yield Claim(
        "Filtering hurts",
        f"about {_FILTERED - _ALL_DATA}",
        ours,
        verdicts.get(paired.verdict, "not tested"),
    )


def _figures(run: RunFolder, everything: Arm, cut: Arm) -> list[PaperFigure]:
    config, episodes = config_of(run), saved_episodes(run, None)
    nine_points, first = config.filter.build(), config.training.saved_episodes
    rollouts = {index: each for index, each in enumerate(episodes) if each and each.is_rollout}
    was_cut = [
        index
        for index, each in rollouts.items()
        if nine_points.cut(each.frames, each.first_step) is not None
    ]
    drive = episodes[0]
    assert drive is not None
    cornering = (
        int(np.abs(drive.truth.heading[8:] - drive.truth.heading[:-8]).argmax())
        if len(drive) > 8
        else 0
    )
    shown = next((index for index in rollouts if index not in was_cut), first)
    step = min(40, len(rollouts[shown]) - 1)
    figures = (
        ("The architecture.", [Shot("architecture", [run])]),
        (
            f"Frame {step} of a random rollout, with its action and reward.",
            [Shot("observation", [run], Selection(episode=shown), step)],
        ),
        (
            "A frame and its reconstruction (a), and its z (b).",
            [
                Shot(view, [run], step=max(cornering - 8, 0))
                for view in ("reconstruction", "latent")
            ],
        ),
        ("The encoder's layers.", [Shot("encoder", [run])]),
        ("The MDN-RNN.", [Shot("mdn-rnn", [run])]),
        ("One corner, early and late in training.", [Shot("corner", [run])]),
        ("The nine points.", [Shot("frame", [run], Selection(episode=(was_cut or [first])[0]))]),
        (
            "Mean reward against generation, with all data.",
            [Shot("compare-curves", everything.runs)],
        ),
        ("The same with the nine-point filter.", [Shot("compare-curves", cut.runs)]),
    )
    return [
        PaperFigure(f"figure-{number:02}", *figure)
        for number, figure in enumerate(figures, start=1)
    ]
