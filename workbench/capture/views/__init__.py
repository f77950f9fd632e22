"""Everything that the window shows and `workbench figure` exports for a capture run."""

from workbench.capture.views import behaviour, field, inputs, learning
from workbench.view import Page, View

VIEWS = (
    View("episodes", "Episodes", behaviour.episode_table, kind="table"),
    View("field", "Field", field.field),
    View("inputs", "Network inputs", inputs.inputs),
    View("learning-curve", "Learning curve", learning.learning_curve, overlays_runs=True),
    View("q-values", "Q values", behaviour.q_values),
    View("agent-path", "Agent and object", behaviour.agent_path),
    View("results", "Results (Table 1)", learning.results, kind="table"),
)

PAGES = (
    Page(
        "Episode",
        left={"episodes": 400},
        centre={"field": 270, "inputs": 160, "learning-curve": 215},
        right={"q-values": 200, "agent-path": 175, "results": 265},
        follows_training=True,
    ),
)
