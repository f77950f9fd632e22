"""The whole agent, one observation at a time."""

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.racing.frames import SIZE, STOCK_SIZE, shrink
from workbench.racing.world_model import WorldModel, saved_world_model
from workbench.store import RunFolder


class Agent:
    """Give `act` every observation. It looks at one in `held_steps`, and holds its action between.

    It is told no rewards: the MDN-RNN's reward input is its own last prediction.
    """

    def __init__(
        self,
        model: WorldModel,
        controller: np.ndarray,
        seed: int = 0,
        held: np.ndarray | None = None,
    ) -> None:
        self._model, self._controller = model, controller
        self._held = held  # [decision, z then h]: values to impose, and NaN elsewhere
        self._rng = np.random.default_rng(seed)  # only for z_input = "sample"
        self.reset()

    def reset(self) -> None:
        self.z = np.zeros(self._model.config.vae.latent, np.float32)
        self._memory, self._action = self._model.blank_memory(), np.zeros(3, np.float32)
        self._reward, self._steps = 0.0, 0
        self.h = self._memory.h

    def act(self, observation: np.ndarray) -> np.ndarray:
        """Steer, gas and brake, from Gymnasium's observation or a 64×64 frame."""
        pixels = np.asarray(observation)
        sizes = ((STOCK_SIZE, STOCK_SIZE, 3), (SIZE, SIZE, 3))
        if pixels.shape not in sizes or pixels.dtype != np.uint8:
            raise WorkbenchError(
                f"An observation must be uint8 of shape {sizes[0]} or {sizes[1]}, "
                f"not {pixels.dtype} of shape {pixels.shape}"
            )
        if self._steps % self._model.config.training.held_steps == 0:
            self._decide(shrink(pixels) if len(pixels) == STOCK_SIZE else pixels)
        self._steps += 1
        return self._action.copy()

    def _decide(self, frame: np.ndarray) -> None:
        model, settings = self._model, self._model.config.controller
        (z,), (log_variance,) = model.encode(model.config.as_seen(frame[None]))
        if settings.z_input == "sample":
            z = z + np.exp(log_variance / 2) * self._rng.standard_normal(len(z), np.float32)
        self.z = self._imposed(model.scaled(z), 0)
        if settings.h_after == "this-frame":
            self._remember()
        self.h = self._imposed(self._memory.h, len(z))
        self._memory = self._memory._replace(h=self.h)
        steer, gas, brake = np.tanh(self._controller @ np.concatenate([self.z, self.h, [1]]))
        self._action = np.array([steer, (gas + 1) / 2, max(brake, 0)], np.float32)
        self._reward = model.expected_reward(self._memory)
        if settings.h_after == "last-frame":
            self._remember()

    def _imposed(self, values: np.ndarray, first: int) -> np.ndarray:
        if self._held is None:
            return values
        held = self._held[
            self._steps // self._model.config.training.held_steps, first : first + len(values)
        ]
        return np.where(np.isnan(held), values, held)

    def _remember(self) -> None:
        self._memory = self._model.remember(self._memory, self.z, self._action, self._reward)


def saved_weights(run: RunFolder, checkpoint: int | None) -> dict[str, np.ndarray]:
    saved, model = run.checkpoint(checkpoint), saved_world_model(run)
    controller = saved.shaped("weights/controller", model.config.controller_shape)
    return {name: each.copy() for name, each in {**model.weights, "controller": controller}.items()}


def saved_agent(run: RunFolder, checkpoint: int | None) -> Agent:
    controller = saved_weights(run, checkpoint)["controller"]
    return Agent(saved_world_model(run), controller)
