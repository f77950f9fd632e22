"""The capture study's own views, and its pages, which also hold the lab's."""

from functools import partial

from workbench.analysis.views.episodes import LISTED
from workbench.capture.lab.finder import finder_job
from workbench.capture.lab.probing import emergence_job
from workbench.capture.lab.replay import SCENARIO_KNOBS
from workbench.capture.lab.timing import timing_job
from workbench.capture.runner import compile_job
from workbench.capture.views import (
    behaviour,
    diagrams,
    field,
    inputs,
    intervening,
    learning,
    neurons,
    probes,
    what_if,
    wiring,
)
from workbench.plots.tabs import MEMORY, NEURONS, TRAINING, WHAT_IF
from workbench.plots.view import Page, View, at_checkpoint

# Views of the episode on show, and those of them that always need the compiled runner.
_episode_view = partial(View, knobs=SCENARIO_KNOBS, intervenes=True)
_rollout_view = partial(_episode_view, needs=lambda run, _: compile_job(run))
_FINDER = at_checkpoint(finder_job)

VIEWS = (
    View(
        "episodes",
        "Episodes",
        behaviour.episode_table,
        kind="table",
        knobs=(LISTED,),
        needs=behaviour.needs_episodes,
        meanwhile=behaviour.saved_episode_table,
    ),
    _episode_view("field", "Field", field.field, beside="together"),
    _episode_view("inputs", "Network inputs", inputs.inputs, beside="apart"),
    _episode_view("q-values", "Q values", behaviour.q_values, beside="together"),
    _episode_view("agent-path", "Agent and object", behaviour.agent_path, beside="together"),
    View("learning-curve", "Learning curve", learning.learning_curve, takes="overlay"),
    View("results", "Results (Table 1)", learning.results, kind="table"),
    _rollout_view("neuron-trace", "A neuron at four speeds", what_if.neuron_trace),
    View(
        "neuron-steps",
        "A neuron's output and the catch",
        neurons.against_steps,
        knobs=(neurons.CLOCK,),
        needs=at_checkpoint(timing_job),
    ),
    View(
        "input-weights", "A neuron's input weights", neurons.input_weights, knobs=(neurons.INPUTS,)
    ),
    _episode_view("input-map", "A neuron's inputs over the field", neurons.input_map),
    View(
        "candidates", "Detector, relay and trigger", wiring.candidates, kind="table", needs=_FINDER
    ),
    View("lesions", "Lesions of the circuit", wiring.lesions, kind="table", needs=_FINDER),
    _episode_view("circuit", "Circuit", wiring.circuit, needs=_FINDER),
    View(
        "emergence",
        "Probes through training",
        probes.emergence,
        knobs=(probes.TARGET,),
        needs=lambda run, _: emergence_job(run),
        over_seeds="emergence-seeds",
    ),
    _rollout_view("scenario", "Scenario", what_if.scenario),
    _rollout_view(
        "sweep",
        "Scenario, one setting varied",
        what_if.sweep,
        knobs=(what_if.SWEPT, what_if.SHOWN, *SCENARIO_KNOBS),
    ),
    _rollout_view("success-map", "Success map", what_if.success_map),
    _rollout_view("intervention", "Intervention", intervening.intervention),
    _rollout_view("steered-episode", "The steered episode", intervening.altered_catch),
    View("network", "The network", diagrams.network),
    View("local-code", "How inputs code a position", diagrams.local_code),
)

_EPISODES = {"episodes": 400}
_NEURONS = {"neurons": 400}
PAGES = (
    Page(
        "Episode",
        left=_EPISODES,
        centre={"field": 400, "q-values": 240},
        right={"inputs": 150, "learning-curve": 230, "results": 260},
        follows_training=True,
    ),
    Page(
        TRAINING,
        left={"results": 400},
        centre={"learning-curve": 1},
        right={"through-training": 1, "emergence": 1},
    ),
    Page(
        "Neurons",
        left=_NEURONS,
        centre={"activity": 380, "neuron-trace": 260},
        right={"neuron-steps": 240, "input-weights": 225, "input-map": 175},
        lead="neurons",
        label="Activity",
    ),
    Page(
        "Circuit",
        left={"neurons": 320, "lesions": 320},
        centre={"circuit": 380, "candidates": 260},
        right={"recurrent-weights": 440, "output-weights": 200},
        lead="candidates",
        tab=NEURONS,
    ),
    Page(
        "Probes",
        left=_EPISODES,
        centre={"probes": 400, "emergence": 240},
        right={"trajectories": 350, "correlations": 290},
        lead="probes",
        tab=MEMORY,
    ),
    Page(
        "What if",
        left=_EPISODES,
        centre={"scenario": 375, "sweep": 265},
        right={"success-map": 330, "generalisation": 310},
        lead="generalisation",
        tab=WHAT_IF,
        label="Scenarios",
    ),
    Page(
        "Intervene",
        left=_NEURONS,
        centre={"intervention": 390, "field": 250},
        right={"effects": 370, "activity": 270},
        lead="effects",
        tab=WHAT_IF,
        label="Interventions",
    ),
)
