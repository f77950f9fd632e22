"""The claims of Yamachi, Kamaya, Kudoh and Hara beside our results.

None gets a verdict, for the reason that `evaluation.why_not_comparable` gives. Each states our
nearest measure to the paper's, and all that still separates the two.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from workbench.comparison import seeds
from workbench.comparison.arms import Arm
from workbench.comparison.differences import Difference, differences
from workbench.comparison.tables import format_estimate
from workbench.core.files import full_name
from workbench.core.messages import Message, sentences
from workbench.core.progress import format_count
from workbench.core.settings import describe
from workbench.core.statistics import mean_interval
from workbench.racing.audit import audit
from workbench.racing.config import RacingConfig, RacingRun
from workbench.racing.constants import EPISODE_STEPS, WHERE
from workbench.racing.curve import read_curve
from workbench.racing.evaluation import PUBLISHED, held_out_scores, why_not_comparable
from workbench.racing.in_training import finished_runs, has_converged, in_training, mean_over
from workbench.runs.paper import Claim

_ALL_DATA = PUBLISHED["Yamachi et al., all data"]
_FILTERED = PUBLISHED["Yamachi et al., filtered"]

LONGER_WHEN_FILTERED = (
    "The paper trained its filtered arm for about three times as many generations as the other."
)

METHOD = (
    "A verdict needs the paper's task and the paper's measure. The published results are from "
    "CarRacing-v0, which Gymnasium no longer has, so none gets one. The paper's scores are a "
    "generation's mean in training; ours are averaged over the last tenth of the "
    "generations. Brackets are 95% intervals by Student's t, each on its own: over tracks for one "
    "agent, and over seeds for an arm. A p value is corrected by Holm's method for all the arms. "
    "The tests of the mean in training, early and late, are further families beside those of the "
    "held-out score, and each family is corrected on its own."
)


def why_training_differs(config: RacingConfig) -> str:
    """Say why a generation's mean in this training is not comparable with the paper's."""
    reasons = [why_not_comparable(config.training.simulator)]
    if config.controller.patience < EPISODE_STEPS:
        reasons.append("Our search ends stalled cars early.")
    if config.controller.favours_hard_tracks:
        reasons.append("Fitness favours hard tracks.")
    if any(
        setting.origin == "paper" and setting.source == "changed" for setting in describe(config)
    ):
        reasons.append("The method's settings differ too.")
    return sentences(*reasons)


def agent_claims(run: RacingRun) -> Iterator[Claim]:
    """Yield the claims about one finished run."""
    config = run.config
    yield _claim(
        f"A generation's mean in training ({full_name(run.path)})",
        _ALL_DATA,
        f"{mean_over(run, 'last tenth'):.1f}, one seed",
        why_training_differs(config),
    )

    scores = held_out_scores(run)
    simulator = config.training.held_out_simulator
    ours = f"{scores.mean():.1f}"
    if len(scores) > 1:
        _, low, high = mean_interval(scores.mean(), scores.std(), len(scores))
        ours += f" ± {scores.std():.1f} [{low:.1f}, {high:.1f}]"
    ours += f", one seed, {format_count(len(scores), 'tracks')} in {WHERE[simulator]}"
    yield _claim(
        f"The agent's score ({full_name(run.path)})",
        _ALL_DATA,
        ours,
        why_not_comparable(simulator, held_out_against_training=True),
    )
    for agent, source in (
        ("World Models", "Ha and Schmidhuber, World Models"),
        ("AttentionAgent", "Tang, Nguyen and Ha, Neuroevolution of Self-Interpretable Agents"),
    ):
        yield _claim(
            f"{source} ({full_name(run.path)})",
            PUBLISHED[agent],
            ours,
            why_not_comparable(simulator),
        )

    seconds = read_curve(run)["seconds"]
    episodes = config.controller.population * config.controller.tracks_per_solution
    yield _claim(
        "Time for a generation",
        "12 minutes for 64 episodes",
        f"{seconds[-1] / len(seconds):.1f} s for {format_count(episodes, 'episodes')}, "
        f"over {format_count(len(seconds), 'generations')}",
        sentences(why_not_comparable(config.training.simulator), "The computers differ too."),
    )


def filter_claims(arms: Sequence[Arm], cut: Arm) -> Iterator[Claim]:
    """Yield the claims about the filter. The first arm has all data, and `cut` the paper's cut."""
    all_data = arms[0]
    cut_config = cut.runs[0].config

    kept = [100 * audit(run)[0]["kept_share"] for run in finished_runs(cut)]
    yield _claim(
        "The filter keeps",
        "about a third",
        f"{format_estimate(seeds.mean(kept), 1)}% of the frames, "
        f"{format_count(len(kept), 'seeds')}",
        sentences(
            why_not_comparable(cut_config.training.simulator),
            "The rollouts' policy and the filter's limits are our assumptions.",
        ),
    )

    for arm, what, published in (
        (all_data, "With all data", _ALL_DATA),
        (cut, "With the filter", _FILTERED),
    ):
        reason = why_training_differs(arm.runs[0].config)
        reason = sentences(reason, LONGER_WHEN_FILTERED) if arm is cut else reason
        yield _claim(f"{what} ({arm.name})", published, _final_scores(arm), reason)

    held_out = {difference.arm.name: difference for difference in differences(arms)}
    trained = {
        difference.arm.name: difference for difference in differences(list(map(in_training, arms)))
    }
    controls = [arm for arm in arms[1:] if arm.runs[0].config.filter.vae_data == "subset"]
    for arm, what, published in (
        (cut, "Filtering hurts", "about -570"),
        *((arm, f"The control: a random subset ({arm.name})", "none") for arm in controls),
    ):
        ours = (
            f"{_describe_test(trained[arm.name], 'in training')}; "
            f"{_describe_test(held_out[arm.name], 'held out')}"
        )
        reason = sentences(
            why_training_differs(arm.runs[0].config), LONGER_WHEN_FILTERED * (arm is cut)
        )
        yield _claim(what, published, ours, reason)


def cut_counts(config: RacingConfig) -> str:
    """Say how much less than the paper's this run's networks were trained."""
    paper = RacingConfig()
    return Message(
        "The VAE had {epochs} epochs, not {paper_epochs}, and each update of the MDN-RNN "
        "{batch:,} rollouts, not {paper_batch:,}.",
        epochs=config.vae.epochs,
        paper_epochs=paper.vae.epochs,
        batch=config.rnn_batch,
        paper_batch=paper.rnn_batch,
    )


def why_paper_networks_differ(config: RacingConfig) -> str:
    """Say why a run of the paper's own networks is still not comparable with the paper's."""
    return sentences(why_not_comparable(config.training.simulator), cut_counts(config))


def paper_network_claims(all_data: Arm, cut: Arm) -> Iterator[Claim]:
    """Yield the paper's two scores, beside one run each of its own networks and search."""
    for arm, what, published in (
        (all_data, "With all data", _ALL_DATA),
        (cut, "With the filter", _FILTERED),
    ):
        reason = why_paper_networks_differ(arm.runs[0].config)
        reason = sentences(reason, LONGER_WHEN_FILTERED) if arm is cut else reason
        yield _claim(f"{what} (paper-networks)", published, _final_scores(arm), reason)


def _final_scores(arm: Arm) -> str:
    unsettled = "" if has_converged(arm) else "; it had not converged"
    return (
        f"{format_estimate(in_training(arm).estimate(), 1)} in training; "
        f"{format_estimate(arm.estimate(), 1)} held out; "
        f"{format_count(len(arm.scores), 'seeds')}{unsettled}"
    )


def _describe_test(difference: Difference, where: str) -> str:
    text = f"{format_estimate(difference.estimate, 1)} {where}: {difference.verdict}"
    if difference.changed_task:
        text += ", on another task"
    if not np.isnan(difference.p_value):
        text += f", p = {difference.p_value:.2g}"
    if seeds.LEVEL / 2 < difference.p_value < seeds.LEVEL:
        text += ", which is marginal"
    return text


def _claim(what: str, published: str, ours: str, reason: str) -> Claim:
    return Claim(what, published, ours, "not comparable", reason)
