"""The whole agent in plain numpy: as a `Policy`, and for one Gymnasium episode at a time."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from workbench.core.agent import Agent
from workbench.core.edits import NO_EDITS, Edits
from workbench.core.episodes import UnitGroup
from workbench.core.errors import WorkbenchError
from workbench.core.policy import Connection, State, Weights
from workbench.racing.config import RacingConfig
from workbench.racing.constants import CONTROLS
from workbench.racing.frames import SIZE, STOCK_SIZE, shrink
from workbench.racing.world_model import LSTMState, WorldModel, saved_world_model
from workbench.store import RunFolder

CONNECTIONS = (Connection("controller", "controller_bias", CONTROLS),)


def units_of(config: RacingConfig) -> list[UnitGroup]:
    """Return the groups of neurons: z, which is standardised, and h, which lies within ±1."""
    return [UnitGroup("z", config.vae.latent, 1.5), UnitGroup("h", config.rnn.hidden)]


def carried_units_of(config: RacingConfig) -> list[UnitGroup]:
    """Return the groups that go from one decision to the next: the LSTM's h and its cell."""
    return [UnitGroup(name, config.rnn.hidden) for name in ("_carried_h", "_carried_cell")]


def named_weights(controller: np.ndarray) -> Weights:
    """Split a controller [control, z then h then the bias] into the arrays of `CONNECTIONS`."""
    return {"controller": controller[:, :-1], "controller_bias": controller[:, -1]}


def as_controller(weights: Weights) -> np.ndarray:
    """Join the named weights into a controller [control, z then h then the bias]."""
    return np.column_stack([weights["controller"], weights["controller_bias"]])


class WorldModelPolicy:
    """The VAE, the MDN-RNN and the controller. One of its steps is one decision.

    It is told no rewards: the MDN-RNN's reward input, if it has one, is its own last prediction.
    A decision has three stages. The VAE encodes the frame, the LSTM gives h, and the policy
    prepares what the next decision needs. The LSTM steps in the second stage if the controller's h
    comes after this frame, and otherwise in the third. `kernels/driving.py` is the fast version.

    Args:
        model: The trained VAE and MDN-RNN.
        controller: [control, z then h then the bias]
        seed: For the noise in z, if the controller is given samples.
    """

    connections = CONNECTIONS

    def __init__(self, model: WorldModel, controller: np.ndarray, seed: int = 0) -> None:
        self._model = model
        self._controller = controller
        self._rng = np.random.default_rng(seed)
        self.weights = named_weights(controller)
        self._sees_this_frame = model.config.controller.h_after == "this-frame"
        self.stages = (self._encode, self._recall, self._prepare)
        self.carried_units = carried_units_of(model.config)

    def with_weights(self, weights: Weights) -> "WorldModelPolicy":
        """Return a copy of the policy with this controller."""
        return WorldModelPolicy(self._model, as_controller(weights))

    def initial_state(self, n: int) -> State:
        config = self._model.config
        sizes = {group.name: group.size for group in (*units_of(config), *self.carried_units)}
        sizes |= {"_cell": config.rnn.hidden, "_action": len(CONTROLS), "_reward": 1}
        return {name: np.zeros((n, size), np.float32) for name, size in sizes.items()}

    def forget(self, state: State) -> State:
        """Reset h and the cell. The last action and its expected reward are inputs, and stay."""
        return {
            **state,
            **{group.name: np.zeros_like(state[group.name]) for group in self.carried_units},
        }

    def update(self, observations: np.ndarray, state: State) -> State:
        for stage in self.stages:
            state = stage(observations, state)
        return state

    def action(self, observations: np.ndarray, state: State) -> np.ndarray:
        """Return the actions, as [episode, steer or gas or brake]."""
        inputs = np.hstack([state["z"], state["h"], np.ones((len(observations), 1))])
        steer, gas, brake = np.tanh([self._controller @ row for row in inputs]).T
        return np.column_stack([steer, (gas + 1) / 2, np.maximum(brake, 0)]).astype(np.float32)

    def after_other_action(self, actions: np.ndarray, state: State) -> State:
        """Return the state in which the LSTM is told of these actions, and not of its own."""
        return self._prepare_with(actions, state)

    def with_z_held(self, z: np.ndarray, lstm_states: np.ndarray) -> np.ndarray:
        """Return the next [state, h then cell] from each of these, when z [latent] stays."""
        h, cell = np.hsplit(lstm_states, 2)
        state = {"z": np.broadcast_to(z, (len(h), len(z))), "h": h}
        state |= self._lstm_inputs(self.action(h, state), h)
        return np.hstack(self._step_lstm(h, cell, state))

    def _encode(self, observations: np.ndarray, state: State) -> State:
        model = self._model
        frames = np.array(
            [shrink(frame) if len(frame) == STOCK_SIZE else frame for frame in observations]
        )
        z, log_variance = model.encode(model.config.as_seen(frames))
        if model.config.controller.z_input == "sample":
            z = z + np.exp(log_variance / 2) * self._rng.standard_normal(z.shape, np.float32)
        return {**state, "z": model.scale_z(z)}

    def _recall(self, observations: np.ndarray, state: State) -> State:
        h, cell = state["_carried_h"], state["_carried_cell"]
        if self._sees_this_frame:
            h, cell = self._step_lstm(h, cell, state)
        return {**state, "h": h, "_cell": cell}

    def _prepare(self, observations: np.ndarray, state: State) -> State:
        return self._prepare_with(self.action(observations, state), state)

    def _prepare_with(self, actions: np.ndarray, state: State) -> State:
        h, cell = state["h"], state["_cell"]
        state = {**state, **self._lstm_inputs(actions, h)}
        if not self._sees_this_frame:
            h, cell = self._step_lstm(h, cell, state)
        return {**state, "_carried_h": h, "_carried_cell": cell}

    def _lstm_inputs(self, actions: np.ndarray, h: np.ndarray) -> dict[str, np.ndarray]:
        rewards = np.array([[self._model.expected_reward(row)] for row in h])
        return {"_action": actions, "_reward": rewards}

    def _step_lstm(self, h: np.ndarray, cell: np.ndarray, inputs: State) -> LSTMState:
        """Step one episode at a time, so that its rounding is the same in any batch."""
        lstms = map(LSTMState, h, cell)
        told = inputs["z"], inputs["_action"], inputs["_reward"][:, 0]
        return LSTMState(*np.stack(list(map(self._model.lstm_step, lstms, *told)), axis=1))


class EncodedPolicy(WorldModelPolicy):
    """The same policy, whose observations are the scaled z in place of frames."""

    def _encode(self, observations: np.ndarray, state: State) -> State:
        return {**state, "z": observations}


class RacingAgent(Agent):
    """The agent in a Gymnasium loop. It decides at one step in `held_steps`, and repeats that.

    The first three arguments are those of `WorldModelPolicy`, and the others those of `Agent`. The
    steps of `edits` are the task's.
    """

    def __init__(
        self,
        model: WorldModel,
        controller: np.ndarray,
        seed: int = 0,
        edits: Edits = NO_EDITS,
        signals: Callable[[], Mapping[str, np.ndarray]] | None = None,
    ) -> None:
        self._held_steps = model.config.training.held_steps
        policy = WorldModelPolicy(model, controller, seed)
        super().__init__(policy, edits=edits_by_decision(edits, model.config), signals=signals)

    @property
    def z(self) -> np.ndarray:
        """The last decision's code of the frame, as [latent]."""
        return np.asarray(self.state["z"][0])

    @property
    def h(self) -> np.ndarray:
        """The LSTM's output at the last decision, as [unit]."""
        return np.asarray(self.state["h"][0])

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._steps = 0

    def act(self, observation: object, *told: Any, **named: Any) -> np.ndarray:
        """Return steer, gas and brake, from Gymnasium's observation or a 64×64 frame."""
        pixels = np.asarray(observation)
        sizes = ((STOCK_SIZE, STOCK_SIZE, 3), (SIZE, SIZE, 3))
        if pixels.shape not in sizes or pixels.dtype != np.uint8:
            raise WorkbenchError(
                f"An observation must be uint8 of shape {sizes[0]} or {sizes[1]}, "
                f"not {pixels.dtype} of shape {pixels.shape}"
            )
        if self._steps % self._held_steps == 0:
            self._action: np.ndarray = super().act(pixels, *told, **named)
        self._steps += 1
        return self._action.copy()


def edits_by_decision(edits: Edits, config: RacingConfig) -> Edits:
    """Return the edits with their steps counted in decisions, once their actions are checked."""
    for action in (forced.action for forced in edits.forced):
        if action.shape != (3,) or (action < (-1, 0, 0)).any() or (action > 1).any():
            raise WorkbenchError("An action is steer from -1 to 1, then gas and brake from 0 to 1")
    return edits.in_decisions(config.training.held_steps)


def saved_weights(run: RunFolder, checkpoint: int | None) -> dict[str, np.ndarray]:
    """Return copies of the VAE's, the MDN-RNN's and the controller's arrays, by name.

    Args:
        run: A racing run that has reached stage V.
        checkpoint: Which generation's controller; None is the latest.
    """
    saved = run.checkpoint(checkpoint)
    model = saved_world_model(run)
    controller = saved.require_shape("weights/controller", model.config.controller_shape)
    return {
        name: array.copy() for name, array in {**model.weights, "controller": controller}.items()
    }


def saved_agent(run: RunFolder, checkpoint: int | None) -> RacingAgent:
    """Return the agent of a checkpoint, or of the latest if `checkpoint` is None."""
    controller = saved_weights(run, checkpoint)["controller"]
    return RacingAgent(saved_world_model(run), controller)
