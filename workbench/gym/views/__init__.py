"""The views and pages of a gym run. The lab adds its own."""

from contextlib import suppress

from workbench.core.conditions import CHOICE
from workbench.core.errors import WorkbenchError
from workbench.core.observations import is_observation
from workbench.gym.config import GymRun
from workbench.gym.runner import saved_episodes
from workbench.gym.views import learning, network, pictures, traces
from workbench.plots.tabs import WHAT_IF
from workbench.plots.view import Page, View

VIEWS = (
    View("frame", "Frame", pictures.frame, beside="together"),
    View(
        "observations", "Observations", traces.observations, knobs=(traces.PART,), beside="together"
    ),
    View("signals", "Signals", traces.signals, reads_signal=True, beside="together"),
    View("actions", "Actions", traces.actions, beside="together"),
    View("value", "Predicted return (value)", traces.value, beside="together"),
    View("reward", "Reward", traces.reward, beside="together"),
    View("learning-curve", "Learning curve", learning.learning_curve, takes="overlay"),
    View("neuron-signal", "Neuron and signal", network.neuron_and_signal, reads_signal=True),
    View("weights", "Weights", network.weights, knobs=(network.MATRIX,)),
)

PAGES = (
    Page(
        "Episode",
        left={"episodes": 400},
        centre={"frame": 5, "observations": 3, "reward": 2},
        right={"signals": 3, "actions": 3, "activity": 4},
    ),
    Page(
        "Training",
        left={"episodes": 400},
        centre={"learning-curve": 1, "through-training": 1},
        right={},
        follows_training=True,
    ),
    Page(
        "Neurons",
        left={"neurons": 400},
        centre={"activity": 3, "neuron-signal": 2},
        right={"probes": 1, "trajectories": 1},
        lead="neurons",
        label="Activity",
    ),
    Page(
        "Intervene",
        left={"neurons": 400},
        centre={"intervention": 3, "weights": 2},
        right={"memory": 1, "effects": 1},
        lead="effects",
        tab=WHAT_IF,
        label="Interventions",
    ),
)

_OF_SIGNALS = {"neuron-signal", "correlations", "steering", "steering-seeds", "probes-seeds"}
_OF_SIGNALS |= {"tuning", "tuning-all", "tuning-map"}
_OF_HIDDEN_STATES = {
    *("activity", "neurons", "probes", "trajectories", "intervention", "weights", "effects"),
    *("summary", "memory", "pruning", "fixed-points", "scree", "summary-seeds", "pruning-seeds"),
    *("dimension", "dimension-seeds", "rebuild", "rebuild-seeds", "swap", "swap-seeds"),
    *("flow", "time-constants", "eigenvalues"),
    *("similarity", "similarity-map", "transplant"),
    *("through-training", "through-training-seeds"),
    *("findings", "findings-seeds", "memory-costs", "clamp-costs"),
    *_OF_SIGNALS,
}


def views_lacking(run: GymRun) -> set[str]:
    """Return the names of the views for which the run has no data. Its pages leave them out."""
    with suppress(WorkbenchError):  # it has no checkpoint yet, or the panels will say what is wrong
        saved = saved_episodes(run, None)
        has_choice = {"action", CHOICE} & {*saved.steps, *saved.episodes}
        has = {
            "frame": saved.frame_count,
            "observations": any(map(is_observation, saved.steps)),
            "signals": traces.signal_names(saved.episode(0), saved.signals),
            **dict.fromkeys(_OF_SIGNALS, saved.signals),
            "actions": "action" in saved.steps,
            **dict.fromkeys(("psychometric", "psychometric-seeds"), has_choice),
            **dict.fromkeys(("group-returns", "group-returns-seeds"), "reward" in saved.steps),
            "value": "value" in saved.steps,
            "reward": "reward" in saved.steps,
            "learning-curve": "reward" in saved.steps,
            "weights": "connections/0/names" in run.checkpoint(),
        }
        lacking = {name for name, has_data in has.items() if not has_data}
        return lacking if saved.units else lacking | _OF_HIDDEN_STATES
    return set()
