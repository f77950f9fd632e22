"""Giving a Stable-Baselines3 model the inputs that it was trained on, or saying why we cannot."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from workbench.core.errors import WorkbenchError
from workbench.core.policy import Policy
from workbench.gym import sb3_files
from workbench.gym.environments import array_spaces
from workbench.gym.vec_envs import Stacking, VecFrameStack, wrappers_of
from workbench.gym.wrappers import Env, is_fresh
from workbench.gym.zoo import ZooSettings


@dataclass(frozen=True)
class SB3Setup:
    """A model as a policy, with what its environment needs.

    Attributes:
        stacking: The frame stack to put around the environment, if any.
        remarks: Sentences on what was applied, to keep with a recording.
        doubt: Why it may have been trained with statistics that we do not have; empty if not.
    """

    policy: Policy
    stacking: Stacking | None
    remarks: list[str]
    doubt: str


def set_up(model: Any, env: Env, normalisation: str, vec_env: Any, zoo: ZooSettings) -> SB3Setup:
    """Prepare a loaded model to play in `env`.

    Args:
        model: The algorithm.
        env: A single environment, as the user gave it.
        normalisation: A file of `VecNormalize` statistics, "none", or empty for the model's own.
        vec_env: The `VecEnv` that `env` came from, if the user gave one.
        zoo: What RL Zoo saved beside the model.
    """
    from workbench.gym.sb3_policy import RecurrentSB3Policy, SB3Policy

    sb3_files.require_no_masks(type(model.policy).__mro__)
    normaliser, remark = _normaliser(model, normalisation, vec_env)
    value_scale = _value_scale(model, normaliser)
    remarks = [remark]
    if value_scale is None and hasattr(model.policy, "predict_values"):
        remarks.append(
            "No value was recorded. VecNormalize has been switched to evaluation, so we cannot "
            "tell whether the critic learnt scaled rewards. If it did, set norm_reward=True again."
        )
    if normaliser and normaliser.venv:  # its training may go on, and change the statistics
        normaliser = deepcopy(normaliser)

    stacking = Stacking.in_wrappers(model.get_env() if vec_env is None else vec_env)
    stacking = stacking or (Stacking(zoo.frame_stack) if zoo.frame_stack > 1 else None)
    if stacking and _observes(model.policy.observation_space, env.observation_space):
        stacking.require_same_padding(env)
        stacking = None
    if stacking:
        if normaliser and _observes(normaliser.observation_space, env.observation_space):
            stacking, normaliser = replace(stacking, normaliser=normaliser), None
        env = VecFrameStack(env, stacking)
    _require_fit(model.policy, env)

    kind = RecurrentSB3Policy if hasattr(model.policy, "lstm_actor") else SB3Policy
    can_tell = normalisation or vec_env or model.get_env() or not hasattr(model, "buffer_size")
    doubt = "" if can_tell else sb3_files.CANNOT_TELL.format(model="The model")
    return SB3Setup(kind(model, normaliser, value_scale), stacking, remarks, doubt)


def _normaliser(model: Any, normalisation: str, vec_env: Any) -> tuple[Any, str]:
    """Return the `VecNormalize` to apply or None, and a sentence that says which."""
    given = wrappers_of(vec_env).get("VecNormalize")
    if given and normalisation in ("", sb3_files.NO_NORMALISATION):
        statistics = getattr(given, "obs_rms", {}) if given.norm_obs else {}
        parts = statistics.values() if isinstance(statistics, dict) else [statistics]
        if any(map(is_fresh, parts)):
            raise WorkbenchError(
                "The environment's VecNormalize has no statistics yet. Load those of training "
                "with VecNormalize.load, or give their file as the normalisation"
            )
        return given, "The model's VecNormalize statistics were those of the environment."
    if (normaliser := sb3_files.normaliser_for(model, normalisation)) is None:
        return None, "The model was played without VecNormalize."
    whose = f"those in {normalisation}" if normalisation else "its own"
    return normaliser, f"The model's VecNormalize statistics were {whose}."


def _value_scale(model: Any, normaliser: Any) -> float | None:
    """Return what turns the critic's output into units of reward, or None if we cannot tell.

    SB3's guide turns `norm_reward` off for evaluation, so that flag need not be training's.
    """
    if normaliser is None:
        return 1.0
    scale = float(np.sqrt(normaliser.ret_rms.var + normaliser.epsilon))
    if normaliser.norm_reward:
        return scale
    buffer = getattr(model, "rollout_buffer", None)
    if (
        buffer is not None
        and buffer.full
        and buffer.rewards[-1].shape == normaliser.old_reward.shape
    ):
        # Training's last rewards are still there, both as the task gave them and as they were used.
        used, unscaled = buffer.rewards[-1], normaliser.old_reward
        fitting = [s for s in (1.0, scale) if np.isclose(used * s, unscaled)[unscaled != 0].any()]
        if len(fitting) == 1:
            return fitting[0]
    return 1.0 if normaliser.training else None


def _require_fit(policy: Any, env: Env) -> None:
    if not _observes(policy.observation_space, env.observation_space):
        raise WorkbenchError(
            f"The model observes {policy.observation_space}, but the environment gives "
            f"{env.observation_space}. Give the environment with the wrappers of its training. If "
            "that had VecFrameStack, give a function that returns the stacked VecEnv"
        )
    ours, theirs = policy.action_space, env.action_space
    fits = _sizes(ours) == _sizes(theirs)
    if fits and isinstance(ours, spaces.Box) and isinstance(theirs, spaces.Box):
        fits = np.allclose([ours.low, ours.high], [theirs.low, theirs.high])
    if not fits:
        raise WorkbenchError(
            f"The model acts in {ours}, but the environment takes {theirs}. Give the environment "
            "with the wrappers of its training, such as RescaleAction"
        )


def _observes(trained: Any, given: Any) -> bool:
    """Whether a model of the space `trained` can take observations of the space `given`.

    SB3 puts an image's channels first, so only the sizes must agree.
    """
    theirs = dict(array_spaces(given))
    return all(
        name in theirs and _sizes(theirs[name]) == _sizes(part)
        for name, part in array_spaces(trained)
    )


def _sizes(space: Any) -> object:
    """Return a space's kind and sizes, which are all that a network depends on."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return "discrete", np.ravel(getattr(space, "nvec", getattr(space, "n", 0))).tolist()
    return "numbers", sorted(space.shape)
