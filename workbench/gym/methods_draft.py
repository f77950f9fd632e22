"""A gym run's task, network and training, in sentences for the methods of a paper."""

from workbench.core.gym_runner import FIRST_HELD_OUT_SEED
from workbench.gym.config import UNKNOWN_TASK, GymRun, GymTaskConfig, TrainedConfig
from workbench.gym.runner import saved_episodes
from workbench.runs.wording import listed, to_do

_CELLS = {"elman": "an Elman layer", "gru": "a GRU", "lstm": "an LSTM", "leaky": "a leaky layer"}
_UNGATED = ("elman", "leaky")


def first_rate(config: TrainedConfig) -> float:
    """Return the learning rate with which this cell's training begins."""
    share = config.ppo.ungated_share if config.network.cell in _UNGATED else 1
    return config.ppo.learning_rate * share


def gate_memory(config: TrainedConfig) -> int:
    """Return the longest memory, in steps, that gate biases give before training, or 0."""
    network = config.network
    return network.first_memory * (network.cell not in _UNGATED and network.first_memory > 1)


def methods_draft(run: GymRun) -> dict[str, list[str]]:
    """Return the sentences of each paragraph, by its heading."""
    task = [_task(run.config.task), to_do("describe its observations, actions and rewards")]
    if run.config.origin:
        return {"Task": task, "Agent": _recorded(run)}
    config = TrainedConfig.of(run.config)
    return {"Task": task, "Network": _network(run, config), "Training": _training(run, config)}


def methods_in_brief(run: GymRun) -> str:
    """Say in a sentence or two what was trained on which task."""
    task = _task(run.config.task)
    if run.config.origin:
        return f"{task} {to_do('name the network and how it was trained')}"
    config = TrainedConfig.of(run.config)
    steps = f" for {config.updates * config.ppo.steps_per_update:,} steps"
    return (
        f"{task} We trained an agent with {_CELLS[config.network.cell]} of "
        f"{config.network.hidden:,} units by a variant of recurrent PPO"
        f"{steps * (run.status == 'finished')}."
    )


def _task(task: GymTaskConfig) -> str:
    if task.env == UNKNOWN_TASK:
        return "The files do not name the task."
    limit = "a time limit of" if task.own_limit == "replaced" else "a time limit of at most"
    changes = [
        f"the arguments “{task.options}”" * bool(task.options),
        f"the observation's entries “{task.hide}” (counted from 0) hidden" * bool(task.hide),
        f"{limit} {task.max_steps:,} steps" * bool(task.max_steps),
    ]
    changed = listed(list(filter(None, changes)))
    return f"The task was the environment “{task.title}”{changed and f', with {changed}'}."


def _recorded(run: GymRun) -> list[str]:
    assert run.config.origin
    is_imported = run.config.origin.kind == "imported"
    units = saved_episodes(run, None).units if run.checkpoints() else ()
    state = listed([f"{group.size:,} units of “{group.name}”" for group in units])
    return [
        f"The agent's episodes were {run.config.origin.kind}"
        f"{state and f', and its state had {state}'}.",
        to_do("describe the network, how it was trained, and with which seeds"),
        to_do("say how the episodes were played") if is_imported else _actions(run),
        to_do(
            f"check that training did not use the seeds from {FIRST_HELD_OUT_SEED:,} on, which "
            "the analyses take for held out"
        )
        * (not is_imported),
    ]


def _actions(run: GymRun) -> str:
    if run.config.task.samples:
        return "In scoring and in the analyses, actions were sampled from the policy."
    if run.config.origin:
        return "The agent acted as its policy's code chose, and was not asked to sample."
    return "In scoring and in the analyses, the agent took its most likely action."


def _network(run: GymRun, config: TrainedConfig) -> list[str]:
    network = config.network
    layer = f"{_CELLS[network.cell]} of {network.hidden:,} units"
    if network.cell == "leaky":
        layer += f" with a time constant of {network.time_constant:g} steps"
    inputs = "The observation"
    if run.checkpoints() and (previous := saved_episodes(run, None).previous_inputs):
        inputs += f", with the last {listed(previous)},"
    gain = network.recurrent_gain
    first = f"Before training, the recurrent weights were orthogonal with a gain of {gain:g}"
    if gate_memory(config):
        first += (
            f", and gate biases gave about two thirds of the units memories of up to "
            f"{network.first_memory:,} steps (Tallec and Ollivier, “Can recurrent neural networks "
            "warp time?”)"
        )
    return [
        f"{inputs} passed through one ReLU layer into {layer}.",
        "The actor read that layer's output linearly, and the critic through one hidden layer.",
        f"{first}.",
    ]


def _training(run: GymRun, config: TrainedConfig) -> list[str]:
    ppo = config.ppo
    lasted = "lasted" if run.status == "finished" else "was set to last"
    rate = f"{first_rate(config):g}"
    if first_rate(config) != ppo.learning_rate:
        rate += (
            f" ({ppo.ungated_share:g} of the set {ppo.learning_rate:g}, for a cell with no gates)"
        )
    optimiser = "Adam"
    if ppo.optimiser == "muon":
        optimiser = (
            "Muon for the hidden layers' matrices (Jordan and others, “Muon: An optimizer for "
            "hidden layers in neural networks”) and Adam for all other weights"
        )
    departures = {
        f"the rate was lowered while an update's mean KL divergence exceeded {ppo.target_kl:g}": (
            ppo.target_kl
        ),
        f"an update whose whole KL divergence exceeded {ppo.kl_limit:g} was shortened or undone": (
            ppo.kl_limit
        ),
        "the rate was lowered while the advantages' standard deviation, in scaled rewards, was "
        f"below {ppo.small_advantage:g}": ppo.small_advantage,
        f"one-step advantages were added to GAE's, at {ppo.one_step_weight:g} times its standard "
        "deviation": ppo.one_step_weight,
        "a linear readout of the recurrent layer learnt to predict each action's reward, with a "
        f"loss weighted by {ppo.reward_weight:g}": ppo.reward_weight,
        "before training, each parallel environment took a different number of random actions, "
        "so that their episodes did not all end at the same time": ppo.stagger == "true",
    }
    made = "; ".join(words for words, is_on in departures.items() if is_on)
    return [
        "We trained by recurrent PPO (Schulman and others, “Proximal Policy Optimization "
        "Algorithms”), with rewards scaled by the running deviation of the discounted return.",
        f"Training {lasted} {config.updates * ppo.steps_per_update:,} steps, in updates of "
        f"{ppo.rollout_steps:,} steps from each of {ppo.environments:,} environments, with "
        f"{ppo.epochs} epochs of {ppo.batches} minibatches.",
        f"The discount was {ppo.discount:g}, λ of the generalised advantage estimate (GAE) "
        f"{ppo.gae_lambda:g}, the clipping range {ppo.clip:g}, the weight of the value loss "
        f"{ppo.value_weight:g} and of the entropy {ppo.entropy_weight:g}, and the largest norm of "
        f"a gradient {ppo.gradient_limit:g}.",
        f"The optimiser was {optimiser}.",
        f"The learning rate fell linearly from {rate} towards 0.",
        f"We departed from the original PPO as follows: {made}."
        if made
        else "The rate had no other control, and the loss no other term.",
        f"Each checkpoint was scored on {config.training.saved_episodes} held-out episodes.",
        _actions(run),
    ]
