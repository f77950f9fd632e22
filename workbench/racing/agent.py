"""The whole agent in plain numpy: as a `Policy`, and for one Gymnasium episode at a time."""

from typing import NamedTuple

import numpy as np

from workbench.core.actor import impose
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
    """z is standardised, and h lies between -1 and 1."""
    return [UnitGroup("z", config.vae.latent, 1.5), UnitGroup("h", config.rnn.hidden)]


def named_weights(controller: np.ndarray) -> Weights:
    """From [control, z then h then the bias] to the arrays that `CONNECTIONS` names."""
    return {"controller": controller[:, :-1], "controller_bias": controller[:, -1]}


def as_controller(weights: Weights) -> np.ndarray:
    return np.column_stack([weights["controller"], weights["controller_bias"]])


class WorldModelPolicy:
    """The VAE, the MDN-RNN and the controller. One of its steps is one decision.

    It is told no rewards: the MDN-RNN's reward input, if it has one, is its own last prediction.
    `kernels/driving.py` is the fast version.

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
        self.stages = (self._encode, self._step_lstm)  # z feeds h within a step

    def with_weights(self, weights: Weights) -> "WorldModelPolicy":
        return WorldModelPolicy(self._model, as_controller(weights))

    def initial_state(self, n: int) -> State:
        latent = self._model.config.vae.latent
        hidden = self._model.config.rnn.hidden
        sizes = {"z": latent, "h": hidden, "cell": hidden, "decisions": 1}
        return {name: np.zeros((n, size), np.float32) for name, size in sizes.items()}

    def forget(self, state: State) -> State:
        """Reset h and the cell. The last action and its expected reward are inputs, and stay."""
        first = self.initial_state(len(state["h"]))
        if self._model.config.controller.h_after != "this-frame":
            return first  # all that its LSTM is given is from the decision before
        return {**state, "h": first["h"], "cell": first["cell"], "forgotten_h": state["h"]}

    def update(self, observations: np.ndarray, state: State) -> State:
        return self._step_lstm(observations, self._encode(observations, state))

    def action(self, observations: np.ndarray, state: State) -> np.ndarray:
        """[episode, steer or gas or brake]"""
        inputs = np.hstack([state["z"], state["h"], np.ones((len(observations), 1))])
        steer, gas, brake = np.tanh([self._controller @ row for row in inputs]).T
        return np.column_stack([steer, (gas + 1) / 2, np.maximum(brake, 0)]).astype(np.float32)

    def with_z_held(self, z: np.ndarray, lstm_states: np.ndarray) -> np.ndarray:
        """The next [state, h then cell] from each of these, when z [latent] stays as it is."""
        h, cell = np.hsplit(lstm_states, 2)
        held = np.broadcast_to(z, (len(h), len(z)))
        state = {"z": held, "h": h, "cell": cell, "decisions": np.ones((len(h), 1))}
        after = self._step_lstm(held, self._with_last_decision(state))
        return np.hstack([after["h"], after["cell"]])

    def _encode(self, observations: np.ndarray, state: State) -> State:
        """The new z. The last decision's z, h and action are kept for the LSTM."""
        model = self._model
        frames = np.array(
            [shrink(frame) if len(frame) == STOCK_SIZE else frame for frame in observations]
        )
        z, log_variance = model.encode(model.config.as_seen(frames))
        if model.config.controller.z_input == "sample":
            z = z + np.exp(log_variance / 2) * self._rng.standard_normal(z.shape, np.float32)
        return {**self._with_last_decision(state), "z": model.scaled(z)}

    def _with_last_decision(self, state: State) -> State:
        kept = dict(state)
        decided = {"z": state["z"], "h": kept.pop("forgotten_h", state["h"])}
        action = kept.pop("forced_action", self.action(state["z"], decided))
        return kept | {
            "last_z": state["z"],
            "last_h": state["h"],
            "last_action": action,
            "last_reward": np.array([self._model.expected_reward(h) for h in decided["h"]]),
        }

    def _step_lstm(self, observations: np.ndarray, state: State) -> State:
        model = self._model
        sees_this_frame = model.config.controller.h_after == "this-frame"
        lstm_states = []
        for index, z in enumerate(state["z" if sees_this_frame else "last_z"]):
            lstm = LSTMState(state["last_h"][index], state["cell"][index])
            if state["decisions"][index]:
                action = state["last_action"][index]
                lstm = model.lstm_step(lstm, z, action, state["last_reward"][index])
            elif sees_this_frame:
                lstm = model.lstm_step(lstm, z, np.zeros(len(CONTROLS)), 0.0)
            lstm_states.append(lstm)
        h, cell = np.stack(lstm_states, axis=1)
        return {**state, "h": h, "cell": cell, "decisions": state["decisions"] + 1}


class AgentChanges(NamedTuple):
    """An intervention, as the last three arguments of `Agent`."""

    imposed: np.ndarray | None = None
    resets: np.ndarray | None = None
    forced: np.ndarray | None = None

    def of_cars(self, cars: slice) -> "AgentChanges":
        """For some of the cars of a batch, whose `imposed` is [car or 1, decision, z then h]."""
        if self.imposed is None or len(self.imposed) == 1:
            return self
        return self._replace(imposed=self.imposed[cars])


NO_CHANGES = AgentChanges()


class Agent:
    """Give `act` every observation. It decides at one in `held_steps`, and repeats that action.

    The first three arguments are those of `WorldModelPolicy`. `imposed` is [decision, z then h]:
    values for a clamp or a patch, and NaN elsewhere. `resets` is [decision]: whether it forgets
    before that one. `forced` is [decision, control]: actions to take, and NaN elsewhere.
    `z` and `h` hold the last decision's activity.
    """

    def __init__(
        self,
        model: WorldModel,
        controller: np.ndarray,
        seed: int = 0,
        imposed: np.ndarray | None = None,
        resets: np.ndarray | None = None,
        forced: np.ndarray | None = None,
    ) -> None:
        self._policy = WorldModelPolicy(model, controller, seed)
        self._config = model.config
        self._imposed = imposed
        self._resets = resets
        self._forced = forced
        self.reset()

    @property
    def z(self) -> np.ndarray:
        return np.asarray(self._state["z"][0])

    @property
    def h(self) -> np.ndarray:
        return np.asarray(self._state["h"][0])

    def reset(self) -> None:
        self._state = self._policy.initial_state(1)
        self._steps = 0

    def act(self, observation: np.ndarray) -> np.ndarray:
        """Steer, gas and brake, from Gymnasium's observation or a 64×64 frame."""
        pixels = np.asarray(observation)
        sizes = ((STOCK_SIZE, STOCK_SIZE, 3), (SIZE, SIZE, 3))
        if pixels.shape not in sizes or pixels.dtype != np.uint8:
            raise WorkbenchError(
                f"An observation must be uint8 of shape {sizes[0]} or {sizes[1]}, "
                f"not {pixels.dtype} of shape {pixels.shape}"
            )
        decision, repeats = divmod(self._steps, self._config.training.held_steps)
        if repeats == 0:
            if self._resets is not None and self._resets[decision]:
                self._state = self._policy.forget(self._state)
            imposed = None if self._imposed is None else self._imposed[decision][None]
            for stage in self._policy.stages:
                self._state = impose(
                    stage(pixels[None], self._state), imposed, units_of(self._config)
                )
            self._action: np.ndarray = self._policy.action(pixels[None], self._state)[0]
            if self._forced is not None and np.isfinite(self._forced[decision]).all():
                self._action = self._forced[decision]
                self._state = {**self._state, "forced_action": self._action[None]}
        self._steps += 1
        return self._action.copy()


def saved_weights(run: RunFolder, checkpoint: int | None) -> dict[str, np.ndarray]:
    """Copies of the VAE's, the MDN-RNN's and the controller's arrays, by name.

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


def saved_agent(run: RunFolder, checkpoint: int | None) -> Agent:
    """The agent of a checkpoint, or of the latest if `checkpoint` is None."""
    controller = saved_weights(run, checkpoint)["controller"]
    return Agent(saved_world_model(run), controller)
