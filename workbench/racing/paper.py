"""Yamachi, Kamaya, Kudoh and Hara's figures and tables, from our runs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.comparison.arms import Arm, arms_of
from workbench.comparison.tables import settings_table, summary_table, verdict_table
from workbench.core.errors import WorkbenchError
from workbench.core.files import full_name
from workbench.core.messages import Message, sentences
from workbench.core.progress import format_count
from workbench.plots.colours import series_style
from workbench.plots.plot import padded_limits
from workbench.plots.selection import Selection
from workbench.racing.audit import audit
from workbench.racing.claims import (
    LONGER_WHEN_FILTERED,
    METHOD,
    agent_claims,
    cut_counts,
    filter_claims,
    paper_network_claims,
    why_paper_networks_differ,
    why_training_differs,
)
from workbench.racing.config import FilterConfig, RacingConfig, RacingRun, config_of
from workbench.racing.curve import read_curve
from workbench.racing.episodes import saved_episodes
from workbench.racing.evaluation import PUBLISHED
from workbench.racing.in_training import FLAT, period_table
from workbench.racing.views import diagrams
from workbench.racing.views.learning import scores
from workbench.runs.paper import PaperFigure, PaperTable, Reproduction, Shot, assumptions_table

_PUBLISHED_ALL_DATA, _PUBLISHED_FILTERED = (
    int(PUBLISHED[f"Yamachi et al., {data}"].split()[-1]) for data in ("all data", "filtered")
)


def reproduction(given: Sequence[RacingRun], bundled: Sequence[RacingRun]) -> Reproduction:
    """Set runs beside the paper: the user's agent and experiment, or else the bundled ones."""
    run = next(whole for whole in (*given, *bundled) if not whole.manifest.pruned)
    if run.status != "finished":
        raise WorkbenchError(f"{run.path} has not finished; resume it first")
    curves = [pruned for pruned in bundled if pruned.manifest.pruned]
    filter_study = [small for small in curves if small.config.vae.architecture != "paper"]
    paper_networks = _contrast(arms_of([large for large in curves if large not in filter_study]))
    studied = given if given and _contrast(arms_of(given)) else filter_study
    arms = arms_of(studied)
    everything, cut = _contrast(arms) or arms[:2]
    arms = [everything, *(arm for arm in arms if arm is not everything)]
    config = run.config
    whose = "Your" if studied is given else "The bundled"
    generations = int(read_curve(cut.runs[0])["generation"].max(initial=0))
    return Reproduction(
        title="Performance Evaluation of Agent Learning by Training Data Selection",
        authors="Yamachi, Kamaya, Kudoh and Hara",
        summary=[
            f"Figures 1 to 7 show {full_name(run.path)}: seed {run.manifest.seed}, "
            f"{format_count(config.controller.generations, 'generations')}. "
            "Its departures from the paper's method are listed under Assumptions.",
            f"{whose} experiment gives Figures 8 and 9 and the comparison: {len(arms)} arms, "
            f"{len(studied)} runs of "
            f"{format_count(generations, 'generations')}. "
            f"The paper compared one run with one run. {LONGER_WHEN_FILTERED}",
            "Figures 8 and 9 are drawn a second time from the bundled paper-networks: one run of "
            "each arm, with the paper's own networks and search. "
            f"{cut_counts(paper_networks[0].runs[0].config)}",
            "The published results are from CarRacing-v0, and ours from v3 or from our fast "
            "simulator of it. So this report sets them side by side, and gives no verdict.",
        ],
        claims=[
            *agent_claims(run),
            *filter_claims(arms, cut),
            *paper_network_claims(*paper_networks),
        ],
        method=METHOD,
        figures=[
            *_figures(run),
            *_curves(arms, everything, cut),
            *map(_with_the_papers_networks, _curves(paper_networks, *paper_networks)),
            PaperFigure(
                "filter-study",
                "Beyond the paper: every arm's final scores (a), and each against all data (b).",
                [
                    Shot(view, [member for arm in arms for member in arm.runs])
                    for view in ("compare-scores", "compare-differences")
                ],
            ),
        ],
        tables=[
            PaperTable("scores", f"The scores of {full_name(run.path)}.", scores(run, Selection())),
            PaperTable(
                "filter",
                f"The nine-point filter on the rollouts of {cut.name}, "
                f"seed {cut.runs[0].manifest.seed}.",
                audit(cut.runs[0])[1],
            ),
            PaperTable("arms", "The arms of the experiment.", summary_table(arms)),
            PaperTable(
                "differences",
                "Each arm against all data.",
                verdict_table(arms),
            ),
            PaperTable(
                "learning-early",
                "How fast each arm learns: a generation's mean over the first third of training, "
                "and its difference from all data.",
                period_table(arms, "first third"),
            ),
            PaperTable(
                "learning-late",
                "Where each arm ends: the same over the last tenth. An arm has converged if that "
                f"is within {FLAT:.0%} of the tenth before it.",
                period_table(arms, "last tenth"),
            ),
            PaperTable("arm-settings", "What the arms change.", settings_table(arms)),
            PaperTable(
                "assumptions",
                f"What the paper leaves open, and where {full_name(run.path)} departs from it.",
                assumptions_table(config, RacingConfig()),
            ),
        ],
        readings=[
            "The centre point is the red car, so a frame is off the road when none of the "
            "nine reads road. Kerbs count as road.",
            "An MDN-RNN that has a reward input is given its own last prediction while driving.",
            "The controller's outputs pass through tanh; gas is (t + 1) / 2, "
            "and brake is clipped at 0.",
            "We cannot know what the authors ran. "
            "An arm that collapses shows a possible cause, and no more.",
        ],
    )


def _contrast(arms: list[Arm]) -> list[Arm]:
    """Return the arm with all data and the one with the paper's cut, or [] without both."""
    plain = FilterConfig().build()
    by_data: dict[str, Arm] = {}
    for arm in reversed(arms):
        settings = arm.runs[0].config.filter
        if arm.scores and settings.build() == plain and settings.equal == "epochs":
            by_data[settings.vae_data] = arm
    return [by_data["all"], by_data["cut"]] if {"all", "cut"} <= by_data.keys() else []


def _figures(run: RacingRun) -> list[PaperFigure]:
    config = run.config
    episodes = saved_episodes(run, None)
    nine_points = config.filter.build()
    first = config.training.saved_episodes
    rollouts = {
        index: episode for index, episode in enumerate(episodes) if episode and episode.is_rollout
    }
    was_cut = [
        index
        for index, rollout in rollouts.items()
        if nine_points.cut(rollout.frames, rollout.fact("first_step")) is not None
    ]
    drive = episodes[0]
    assert drive is not None
    cornering = (
        int(np.abs(drive.steps["heading"][8:] - drive.steps["heading"][:-8]).argmax())
        if drive.total_steps > 8
        else 0
    )
    example = next((index for index in rollouts if index not in was_cut), first)
    step = min(40, rollouts[example].total_steps - 1)
    figures = (
        (sentences("The architecture.", diagrams.SIZES_NOTE), [Shot("architecture", [run])]),
        (
            f"Frame {step} of a rollout of stage I, with its action and reward.",
            [Shot("observation", [run], Selection(episode=example), step)],
        ),
        (
            "A frame and its reconstruction (a), and its z (b).",
            [
                Shot(view, [run], step=max(cornering - 8, 0))
                for view in ("reconstruction", "latent")
            ],
        ),
        (
            sentences("The encoder's layers.", diagrams.encoder_note(config)),
            [Shot("encoder", [run])],
        ),
        (sentences("The MDN-RNN.", diagrams.rnn_note(config)), [Shot("mdn-rnn", [run])]),
        ("One corner, early and late in training.", [Shot("corner", [run])]),
        ("The nine points.", [Shot("frame", [run], Selection(episode=(was_cut or [first])[0]))]),
    )
    return [
        PaperFigure(f"figure-{number:02}", caption, shots)
        for number, (caption, shots) in enumerate(figures, start=1)
    ]


def _curves(arms: Sequence[Arm], everything: Arm, cut: Arm) -> list[PaperFigure]:
    """Return Figures 8 and 9, on one range of y. Each arm keeps its colour among all `arms`."""
    rewards = [read_curve(run)["reward"] for run in (*everything.runs, *cut.runs)]
    y_range = padded_limits(np.concatenate([[0, 1.05 * _PUBLISHED_ALL_DATA], *rewards]))
    colours = tuple((arm.name.key, series_style(index)[0]) for index, arm in enumerate(arms))

    def figure(name: str, caption: str, arm: Arm, published: tuple[float, str]) -> PaperFigure:
        in_its_colour = Selection(
            colours=tuple(pair for pair in colours if pair[0] == arm.name.key)
        )
        shot = Shot(
            "compare-curves", arm.runs, in_its_colour, y_range=y_range, published=[published]
        )
        return PaperFigure(name, caption, [shot], why_training_differs(arm.runs[0].config))

    return [
        figure(
            "figure-08",
            "Mean reward against generation, with all data.",
            everything,
            (_PUBLISHED_ALL_DATA, Message("the paper: about {score}", score=_PUBLISHED_ALL_DATA)),
        ),
        figure(
            "figure-09",
            f"The same with the nine-point filter. {LONGER_WHEN_FILTERED}",
            cut,
            (
                _PUBLISHED_FILTERED,
                Message("the paper: at most about {score}", score=_PUBLISHED_FILTERED),
            ),
        ),
    ]


def _with_the_papers_networks(figure: PaperFigure) -> PaperFigure:
    """Rename a figure for the paper's own networks, and state their caveat in it."""
    config = config_of(figure.shots[0].runs[0])
    number = int(figure.name.removeprefix("figure-"))
    return replace(
        figure,
        name=f"paper-networks-{figure.name}",
        caption=f"Figure {number} again, from one run of the paper's own networks and search."
        + f" {LONGER_WHEN_FILTERED}" * (number == 9),
        caveat=why_paper_networks_differ(config),
    )
