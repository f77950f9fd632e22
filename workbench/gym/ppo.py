"""Recurrent PPO, after Schulman and others, *Proximal Policy Optimization Algorithms*.

One update collects a rollout, estimates its advantages, and takes a few gradient steps on it.
Its random numbers come from the seed and its own number, so training resumes exactly.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from workbench.core.errors import WorkbenchError
from workbench.gym.coding import Coding
from workbench.gym.config import TrainedConfig
from workbench.gym.episode_batch import EpisodeBatch
from workbench.gym.network import HIDDEN_MATRICES, ActorCritic
from workbench.gym.optimiser import Optimiser
from workbench.gym.reward_prediction import RewardPrediction

RECENT_EPISODES = 50

_LEAST_RATE_SHARE = 0.01  # the floor of the factor that scales a learning rate


@dataclass(frozen=True, eq=False)
class Rollout:
    """The experience of one update. Each tensor is [step, episode, ...].

    Attributes:
        inputs: The standardised inputs.
        states: The state before each step's update.
        ends: Whether the episode ended with this step.
        rewards: Standardised within the rollout.
        deviation: The standard deviation of GAE's advantages, in units of the returns'.
    """

    inputs: Tensor
    states: Tensor
    ends: Tensor
    actions: Tensor
    rewards: Tensor
    log_likelihoods: Tensor
    advantages: Tensor
    returns: Tensor
    deviation: float


class PPO:
    """The network, with all else that training carries from one update to the next.

    Attributes:
        updates: How many have been made.
        state: [episode, unit] of the episodes that are under way.
        recent_returns: The last 50 training episodes' returns, with NaN while there are fewer.
    """

    def __init__(self, config: TrainedConfig, coding: Coding, seed: int) -> None:
        self.config = config
        self.coding = coding
        self.seed = seed
        self.network = ActorCritic(config.network, coding)
        self.network.initialise(seed)
        self.updates = 0
        self.state = self.network.first_state(config.ppo.environments)
        self.recent_returns = np.full(RECENT_EPISODES, np.nan)
        by_muon = HIDDEN_MATRICES if config.ppo.optimiser == "muon" else []
        self._parameters = dict(self.network.named_parameters())
        self._prediction = RewardPrediction(config.network.hidden, coding)
        if config.ppo.reward_weight:
            self._parameters |= self._prediction.named_parameters("prediction")
        self._optimiser = Optimiser(self._parameters, by_muon)
        self._rate_share = np.ones(1)  # below 1 while updates would move the policy too far
        self._discounted = np.zeros(config.ppo.environments)  # each episode's rewards so far
        # The running mean and mean square of the inputs, and of the discounted rewards.
        self._input_moments = np.zeros((2, len(coding.is_standardised)))
        self._return_moments = np.zeros(2)

    def update(self, episodes: EpisodeBatch) -> dict[str, float]:
        """Make one update, and return its mean losses."""
        settings = self.config.ppo
        rng = np.random.default_rng([self.seed, self.updates])
        with torch.no_grad():
            rollout = self._collect(episodes, rng)
        rate = settings.learning_rate * (1 - self.updates / self.config.updates)
        rate *= float(self._rate_share[0])
        if self.network.rnn.gates == 1:
            rate *= settings.ungated_share
        # Once a task is solved the advantages are noise, which normalising turns into steps of
        # full size. A policy that is sure of itself hides them from the KL divergence, and the
        # weights would wander until the memory broke.
        if rollout.deviation < settings.small_advantage:
            rate *= rollout.deviation / settings.small_advantage
        before = [weights.detach().clone() for weights in self._parameters.values()]
        losses = []
        for _ in range(settings.epochs):
            for batch in np.array_split(rng.permutation(settings.environments), settings.batches):
                losses.append(self._update_policy(rollout, torch.from_numpy(batch), rate))
        if settings.kl_limit:
            self._backtrack(rollout, before)
        self.updates += 1
        if not np.isfinite(losses).all():
            raise WorkbenchError(
                f"The network turned NaN in update {self.updates:,}; lower the learning rate"
            )
        value_loss, entropy, kl = np.mean(losses, axis=0).tolist()
        if settings.target_kl:  # the divergence grows as the square of the rate
            correction = np.clip(np.sqrt(settings.target_kl / max(kl, 1e-12)), 0.5, 1.3)
            self._rate_share[:] = np.clip(self._rate_share * correction, _LEAST_RATE_SHARE, 1)
        return {"value_loss": value_loss, "entropy": entropy, "kl_divergence": kl}

    def _collect(self, episodes: EpisodeBatch, rng: np.random.Generator) -> Rollout:
        settings, network = self.config.ppo, self.network
        shape = (settings.rollout_steps, settings.environments)
        draw = rng.gumbel if self.coding.is_discrete else rng.normal
        noise = torch.from_numpy(draw(size=(*shape, self.coding.outputs))).float()
        rewards, discounted = np.empty(shape), np.empty(shape)
        ends = np.zeros(shape, bool)
        after_time_limit = torch.zeros(shape)  # the value of what a time limit cut off
        raw_inputs, rows = [], []
        for t in range(settings.rollout_steps):
            raw_inputs.append(episodes.inputs)
            inputs = network.standardise(episodes.inputs)
            state = network.step(inputs, self.state)
            h = state[:, : network.hidden]
            actions = network.choose(h, noise[t])
            rows.append((inputs, self.state, h, actions))

            outcome = episodes.step(self.coding.actions(actions.numpy()), rng)
            rewards[t] = outcome.rewards
            discounted[t] = self._discounted = settings.discount * self._discounted + rewards[t]
            self.state = state
            if cut_off := list(outcome.last_inputs):
                last_inputs = np.array(list(outcome.last_inputs.values()))
                after_time_limit[t, cut_off] = self._value_after(last_inputs, state[cut_off])
            if outcome.ended:
                ends[t, outcome.ended] = True
                self._discounted[outcome.ended] = 0
                self.state = state * torch.from_numpy(~ends[t, :, None])
                recent = np.concatenate([self.recent_returns, outcome.returns])
                self.recent_returns = recent[-RECENT_EPISODES:]

        inputs, states, h, actions = map(torch.stack, zip(*rows, strict=True))
        values = torch.vstack([network.value(h), self._value_after(episodes.inputs, self.state)])
        self._rescale(np.concatenate(raw_inputs), discounted)
        scaled_rewards = torch.from_numpy(rewards).float() / network.return_scale
        estimate = partial(
            generalised_advantages,
            scaled_rewards + settings.discount * after_time_limit,
            values,
            torch.from_numpy(ends),
            settings.discount,
        )
        advantages, one_step = estimate(settings.gae_lambda), estimate(0)
        # One-step advantages are the least noisy where an action is rewarded at once, and GAE's
        # are the least biased where it is not. Their sum suits both kinds of task.
        weight = settings.one_step_weight * advantages.std() / (one_step.std() + 1e-8)
        log_likelihoods, _ = network.log_likelihood(h.flatten(0, 1), actions.flatten(0, 1))
        return Rollout(
            inputs,
            states,
            torch.from_numpy(ends),
            actions,
            (scaled_rewards - scaled_rewards.mean()) / (scaled_rewards.std() + 1e-4),
            log_likelihoods.view(shape),
            advantages + weight * one_step,
            advantages + values[:-1],
            advantages.std().item(),
        )

    def _value_after(self, inputs: np.ndarray, state: Tensor) -> Tensor:
        network = self.network
        return network.value(network.step(network.standardise(inputs), state)[:, : network.hidden])

    def _rescale(self, inputs: np.ndarray, discounted: np.ndarray) -> None:
        """Standardise the inputs, and scale the rewards, by all that has been seen so far."""
        for moments, values in (
            (self._input_moments, inputs.astype(float)),
            (self._return_moments, discounted.ravel()),
        ):
            new = np.array([values.mean(axis=0), (values**2).mean(axis=0)])
            moments += (new - moments) / (self.updates + 1)
        wanted = self.coding.is_standardised
        mean = np.where(wanted, self._input_moments[0], 0)
        deviation = np.where(wanted, _deviation(self._input_moments), 1)
        self.network.input_mean[:] = torch.from_numpy(mean)
        self.network.input_deviation[:] = torch.from_numpy(deviation)
        self.network.return_scale[:] = float(_deviation(self._return_moments))

    def _update_policy(
        self, rollout: Rollout, batch: Tensor, rate: float
    ) -> tuple[float, float, float]:
        """Take one gradient step on the episodes `batch`. Return the value loss, entropy and KL."""
        settings, network = self.config.ppo, self.network
        h = recompute_hidden(
            network, rollout.inputs[:, batch], rollout.states[0, batch], rollout.ends[:, batch]
        )
        actions, rewards, old_log_likelihoods, advantages, returns = (
            values[:, batch].flatten(0, 1)
            for values in (
                rollout.actions,
                rollout.rewards,
                rollout.log_likelihoods,
                rollout.advantages,
                rollout.returns,
            )
        )
        log_likelihoods, entropy = network.log_likelihood(h, actions)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        log_ratio = log_likelihoods - old_log_likelihoods
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        policy_loss = -torch.minimum(ratio * advantages, clipped * advantages).mean()
        value_loss = (network.value(h) - returns).square().mean()
        loss = policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy
        if settings.reward_weight:
            loss = loss + settings.reward_weight * self._prediction.loss(h, actions, rewards)

        network.zero_grad()
        self._prediction.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(
            self._parameters.values(), settings.gradient_limit, foreach=True
        )
        self._optimiser.step(rate)
        return value_loss.item(), entropy.item(), _kl_divergence(log_ratio)

    @torch.no_grad()
    def _backtrack(self, rollout: Rollout, before: list[Tensor]) -> None:
        """Halve the update until its KL divergence is within the limit, or else undo it.

        A small change of a recurrent network's weights can remove the attractor that holds its
        memory. No gradient leads back from there.
        """
        network, old = self.network, rollout.log_likelihoods.flatten()
        for share_undone in (0.5, 0.5, 1.0):
            h = recompute_hidden(network, rollout.inputs, rollout.states[0], rollout.ends)
            new, _ = network.log_likelihood(h, rollout.actions.flatten(0, 1))
            if not _kl_divergence(new - old) > self.config.ppo.kl_limit:  # NaN is reported later
                return
            for weights, earlier in zip(self._parameters.values(), before, strict=True):
                weights.lerp_(earlier, share_undone)

    def _resumable_arrays(self) -> dict[str, np.ndarray]:
        """Return views of all the arrays that resuming needs, besides the weights."""
        arrays = {
            "state": self.state.numpy(),
            "recent_returns": self.recent_returns,
            "rate_share": self._rate_share,
            "discounted": self._discounted,
            "input_moments": self._input_moments,
            "return_moments": self._return_moments,
        }
        for name, tensor in self._optimiser.state.items():
            arrays[f"optimiser/{name}"] = tensor.numpy()
        if self.config.ppo.reward_weight:
            for name, tensor in self._prediction.state_dict().items():
                arrays[f"prediction/{name}"] = tensor.numpy()
        return {f"learner/{name}": array for name, array in arrays.items()}

    def as_arrays(self) -> dict[str, np.ndarray]:
        """Return a copy of all that training needs to resume, apart from the episodes under way."""
        carried = {name: array.copy() for name, array in self._resumable_arrays().items()}
        counts = {"learner/updates": np.array([self.updates])}
        return self.network.as_arrays() | self.coding.as_arrays() | carried | counts

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Restore the state that `as_arrays` saved."""
        self.network.load_arrays(arrays)
        self.updates = int(arrays["learner/updates"][0])
        for name, array in self._resumable_arrays().items():
            array[...] = arrays[name]


def generalised_advantages(
    rewards: Tensor, values: Tensor, ends: Tensor, discount: float, gae_lambda: float
) -> Tensor:
    """Return the generalised advantage estimates (GAE) of a rollout.

    Â(t) = δ(t) + γλ Â(t + 1), where δ(t) = r(t) + γ V(t + 1) − V(t), within each episode.

    Args:
        rewards: [step, episode]
        values: [step + 1, episode]
        ends: [step, episode]: whether the episode ended with this step.
        discount: γ
        gae_lambda: λ

    Returns:
        [step, episode]
    """
    goes_on = discount * ~ends
    advantages = rewards + goes_on * values[1:] - values[:-1]
    for t in reversed(range(len(rewards) - 1)):
        advantages[t] += gae_lambda * goes_on[t] * advantages[t + 1]
    return advantages


def recompute_hidden(
    network: ActorCritic, inputs: Tensor, first_states: Tensor, ends: Tensor
) -> Tensor:
    """Compute h again, with gradients, as [step × episode, unit].

    The rollout is split where episodes end, and the pieces are padded to one length. torch's
    recurrent kernels then run over whole sequences, which is much faster than a loop of steps.

    Args:
        network: As it is now.
        inputs: [step, episode, input]
        first_states: [episode, unit]
        ends: [step, episode]
    """
    steps, episodes = ends.shape
    begins = torch.vstack([torch.ones(1, episodes, dtype=torch.bool), ends[:-1]])
    piece = begins.T.flatten().cumsum(0).view(episodes, steps).T - 1  # [step, episode]
    step = torch.arange(steps)[:, None]
    step_in_piece = step - (step * begins).cummax(dim=0).values

    pieces = int(piece[-1, -1]) + 1
    padded = inputs.new_zeros(int(step_in_piece.max()) + 1, pieces, inputs.shape[2])
    padded[step_in_piece, piece] = inputs
    states = network.first_state(pieces)
    states[piece[0]] = first_states
    rows = (step_in_piece * pieces + piece).flatten()
    return network.unroll(padded, states).flatten(0, 1).index_select(0, rows)


def _kl_divergence(log_ratio: Tensor) -> float:
    """Estimate KL(old ‖ new) from log(new / old) [row] of actions that the old policy drew."""
    return (log_ratio.exp() - 1 - log_ratio).mean().item()


def _deviation(moments: np.ndarray) -> np.ndarray:
    """Return the standard deviation from the mean and mean square, or 1 where nothing varied."""
    variance = moments[1] - moments[0] ** 2
    return np.sqrt(np.where(variance > 1e-12 * np.maximum(moments[1], 1e-6), variance, 1))
