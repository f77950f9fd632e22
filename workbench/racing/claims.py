"""The claims of Yamachi, Kamaya, Kudoh and Hara beside our results.

None gets a verdict, for the reason that `evaluation.why_not_comparable` gives. Each states our
nearest measure to the paper's, and all that still separates the two.
"""

from collections.abc import Iterator

import numpy as np

from workbench.compare import seeds
from workbench.compare.arms import Arm
from workbench.compare.comparison import stated
from workbench.compare.differences import Difference
from workbench.core.statistics import mean_interval
from workbench.runs.paper import Claim
from workbench.core.progress import counted
from workbench.racing.audit import audit
from workbench.racing.config import RacingConfig, config_of
from workbench.racing.curve import read_curve
from workbench.racing.evaluation import PUBLISHED, held_out_scores, why_not_comparable
from workbench.racing.constants import EPISODE_STEPS, WHERE
from workbench.core.settings import describe
from workbench.store import RunFolder

_LAST_GENERATIONS = 10
_ALL_DATA = PUBLISHED["Yamachi et al., all data"]

METHOD = (
    "A verdict needs the paper's task and the paper's measure. The published results are from "
    "CarRacing-v0, which Gymnasium no longer has, so none gets one. The paper's scores are a "
    f"generation's mean in training; ours are averaged over the last {_LAST_GENERATIONS} "
    "generations. Brackets are 95% intervals by Student's t, each on its own: over tracks for one "
    "agent, and over seeds for an arm. The p value is corrected by Holm's method for all the arms."
)


def why_training_differs(config: RacingConfig) -> str:
    """Say why a generation's mean in this training is not comparable with the paper's."""
    reason = why_not_comparable(config.training.simulator)
    if config.controller.patience < EPISODE_STEPS:
        reason += " Our search ends stalled cars early."
    if config.controller.hard_track_bias:
        reason += " Fitness favours hard tracks."
    if any(
        setting.origin == "paper" and setting.source == "changed" for setting in describe(config)
    ):
        reason += " The method's settings differ too."
    return reason


def agent_claims(run: RunFolder) -> Iterator[Claim]:
    """The claims about one finished run."""
    config = config_of(run)
    yield _claim(
        f"A generation's mean in training ({run.name})",
        _ALL_DATA,
        f"{_late_fitness(run):.1f}, one seed",
        why_training_differs(config),
    )

    scores = held_out_scores(run)
    simulator = config.training.held_out_simulator
    ours = f"{scores.mean():.1f}"
    if len(scores) > 1:
        _, low, high = mean_interval(scores.mean(), scores.std(), len(scores))
        ours += f" ± {scores.std():.1f} [{low:.1f}, {high:.1f}]"
    ours += f", one seed, {counted(len(scores), 'tracks')} in {WHERE[simulator]}"
    yield _claim(
        f"The agent's score ({run.name})",
        _ALL_DATA,
        ours,
        why_not_comparable(simulator, held_out_against_training=True),
    )
    for agent, source in (
        ("World Models", "Ha and Schmidhuber, World Models"),
        ("AttentionAgent", "Tang, Nguyen and Ha, Neuroevolution of Self-Interpretable Agents"),
    ):
        yield _claim(
            f"{source} ({run.name})", PUBLISHED[agent], ours, why_not_comparable(simulator)
        )

    seconds = read_curve(run)["seconds"]
    episodes = config.controller.population * config.controller.tracks_per_solution
    yield _claim(
        "Time for a generation",
        "12 minutes for 64 episodes",
        f"{seconds[-1] / len(seconds):.1f} s for {counted(episodes, 'episodes')}, "
        f"over {counted(len(seconds), 'generations')}",
        f"{why_not_comparable(config.training.simulator)} The computers differ too.",
    )


def filter_claims(cut_against_all: Difference) -> Iterator[Claim]:
    """The claims about the filter, from the arm with the paper's cut and that with all data."""
    all_data = cut_against_all.baseline
    cut = cut_against_all.arm
    cut_config = config_of(cut.runs[0])

    kept = [100 * audit(run)[0]["kept_share"] for run in _finished(cut)]
    yield _claim(
        "The filter keeps",
        "about a third",
        f"{stated(seeds.mean(kept), 1)}% of the frames, {counted(len(kept), 'seeds')}",
        f"{why_not_comparable(cut_config.training.simulator)} "
        "The rollouts' policy and the filter's limits are our assumptions.",
    )

    fitness = {}
    for arm, what, published in (
        (all_data, "With all data", _ALL_DATA),
        (cut, "With the filter", PUBLISHED["Yamachi et al., filtered"]),
    ):
        fitness[arm.name] = {run.manifest.seed: _late_fitness(run) for run in _finished(arm)}
        in_training = seeds.mean(list(fitness[arm.name].values()))
        yield _claim(
            f"{what} ({arm.name})",
            published,
            f"{stated(in_training, 1)} in training; {stated(arm.estimate(), 1)} held out; "
            f"{counted(len(arm.scores), 'seeds')}",
            why_training_differs(config_of(arm.runs[0])),
        )

    with_cut, with_all = fitness[cut.name], fitness[all_data.name]
    if cut_against_all.paired:
        loss = seeds.paired_test(
            [with_cut[seed] - with_all[seed] for seed in cut_against_all.by_seed]
        )
    else:
        loss = seeds.unpaired_test(list(with_cut.values()), list(with_all.values()))
    ours = (
        f"{stated(loss.estimate, 1)} in training; "
        f"{stated(cut_against_all.estimate, 1)} held out: {cut_against_all.verdict}"
    )
    if not np.isnan(cut_against_all.p_value):
        ours += f", p = {cut_against_all.p_value:.2g}"
    yield _claim("Filtering hurts", "about -570", ours, why_training_differs(cut_config))


def _claim(what: str, published: str, ours: str, reason: str) -> Claim:
    return Claim(what, published, ours, "not comparable", reason)


def _finished(arm: Arm) -> list[RunFolder]:
    return [run for run in arm.runs if run.manifest.seed in arm.scores]


def _late_fitness(run: RunFolder) -> float:
    """The paper's measure: the mean reward of a generation's solutions, at the end of training."""
    return float(read_curve(run)["reward"][-_LAST_GENERATIONS:].mean())
