"""The work that training sends to an executor: values in, values out."""

from dataclasses import dataclass

import numpy as np

from workbench.capture import episodes, evaluation, network, scenarios, soap
from workbench.capture.config import CaptureConfig, FastLearnerConfig
from workbench.capture.scenarios import CaptureStream
from workbench.store import Arrays


@dataclass(frozen=True)
class TrainingState:
    """All that training has to remember. Its random numbers follow from the seed and `trained`.

    Attributes:
        trained: How many episodes it has trained on.
        parameters: All the weights, as `network.py` lays them out.
        optimiser: Empty for the paper's learner, which is plain SGD.
    """

    trained: int
    parameters: np.ndarray
    optimiser: soap.OptimiserState


def untrained_state(config: CaptureConfig, seed: int) -> TrainingState:
    """Return the training state before the first episode."""
    parameters = network.initial_parameters(config, seed)
    is_fast = isinstance(config.learner, FastLearnerConfig)
    return TrainingState(0, parameters, soap.initial_state(parameters) if is_fast else {})


def restore_state(config: CaptureConfig, checkpoint: Arrays) -> TrainingState:
    """Return the training state that `snapshot` saved."""
    shapes = {name: array.shape for name, array in untrained_state(config, 0).optimiser.items()}
    optimiser = {
        name: checkpoint.require_shape(f"optimiser/{name}", shape) for name, shape in shapes.items()
    }
    trained = int(checkpoint.require_shape("episodes_trained", (1,))[0])
    return TrainingState(trained, network.saved_parameters(config, checkpoint), optimiser)


def advance(
    config: CaptureConfig, seed: int, state: TrainingState, until: int
) -> tuple[TrainingState, float]:
    """Train up to episode `until`, and return the new state and the sum of the rewards."""
    from workbench.capture.kernels import fast_learner, paper_learner

    learner = config.learner
    rng = scenarios.generator(CaptureStream.TRAINING, seed, state.trained)
    starts = scenarios.draw_for_training(config.task, learner.max_share, until - state.trained, rng)
    if isinstance(learner, FastLearnerConfig):
        optimiser = {name: array.copy() for name, array in state.optimiser.items()}
        parameters, reward_sum = fast_learner.train(
            config, state.parameters, optimiser, state.trained, starts, rng
        )
        return TrainingState(until, parameters, optimiser), reward_sum
    parameters, reward_sum = paper_learner.train(
        config, state.parameters, state.trained, starts, rng
    )
    return TrainingState(until, parameters, {}), reward_sum


def validate(config: CaptureConfig, state: TrainingState) -> dict[str, float]:
    """Return the greedy agent's mean reward in each condition, by its name in the curve."""
    by_condition = scenarios.draw_conditions(
        config.task, config.training.validation_episodes, CaptureStream.VALIDATION, 0
    )
    return {
        f"validation_{name}": evaluation.score_network(state.parameters, config.task, starts).reward
        for name, starts in by_condition.items()
    }


def snapshot(
    config: CaptureConfig, state: TrainingState
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Return the contents of a checkpoint file and of its episodes file."""
    checkpoint = {
        "episodes_trained": np.array([state.trained]),
        **{
            f"weights/{name}": array
            for name, array in network.named_weights(state.parameters).items()
        },
        **{f"optimiser/{name}": array for name, array in state.optimiser.items()},
        **evaluation.scores_as_arrays(evaluation.held_out_scores(state.parameters, config.task)),
    }
    return checkpoint, episodes.record(state.parameters, config)
