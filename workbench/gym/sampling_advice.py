"""Telling a user when their agent does better by sampling than by its most likely action."""

from dataclasses import replace

import numpy as np

from workbench.analysis.paired import mean_difference
from workbench.core.episodes import MOST_STEPS, Episodes
from workbench.core.errors import WorkbenchError
from workbench.gym.player import Player

_FEWEST_EPISODES, _MOST_EPISODES = 10, 40
_LONGER = 10  # times the longest recorded episode, beyond which a sampled one may never end
_STRICTNESS = 2  # the interval is then 97.5%, so an equal score gives this advice in 1 of 80


def sampling_advice(player: Player, recorded: Episodes) -> str:
    """Play the first recorded seeds by sampling, and return a sentence if that is clearly better.

    Args:
        player: A player that does not sample.
        recorded: The player's episodes, which need no steps.
    """
    count = np.clip(len(recorded), _FEWEST_EPISODES, _MOST_EPISODES)
    seeds = recorded.episodes["seed"][0] + np.arange(count)
    limit = min(_LONGER * int(recorded.lengths.max()) + 1000, MOST_STEPS)
    if not player.task.max_steps:
        limited = player.task.model_copy(update={"max_steps": limit, "own_limit": "kept"})
        player = replace(player, task=limited)
    sampler = replace(player, task=player.task.model_copy(update={"sample": "true"}))
    try:
        with player.running():
            runner = sampler.runner(with_outputs=False)
            runner.trials(seeds[:1])  # which fails sooner than a whole batch does
            by_mode = recorded if len(recorded) >= count else player.runner().rollout(seeds)
            returns = by_mode.episodes["reward"][:count]
            sampled = runner.rollout(seeds[:_FEWEST_EPISODES])
            first = returns[:_FEWEST_EPISODES]
            # Rare successes need more seeds to show, but only where the mode earns nothing.
            if np.all(first > 0) and np.all(sampled.episodes["reward"] <= first):
                return ""
            if count > _FEWEST_EPISODES:
                sampled = Episodes.concatenate([sampled, runner.rollout(seeds[_FEWEST_EPISODES:])])
    except WorkbenchError:  # it gives no distribution, or none that can be sampled
        return ""
    gains = sampled.episodes["reward"] - returns
    if np.any(sampled.lengths == limit) or not mean_difference(gains, _STRICTNESS).low > 0:
        return ""
    return (
        f"This policy scores higher when it samples its actions: "
        f"{sampled.episodes['reward'].mean():.3g} against {returns.mean():.3g} for its most likely "
        f"ones, on {count} seeds. To record that, give sample=True or --sample."
    )
