"""The score on a changed task, as a method of the lab. `probe` does not run it."""

from workbench.analysis.method import EPISODE_LIST, Method
from workbench.analysis.views import generalisation
from workbench.plots.tabs import WHAT_IF
from workbench.plots.view import Page, View

_VIEW = View(
    "generalisation",
    "Score on a changed task",
    generalisation.generalisation,
    knobs=(generalisation.AXIS,),
    choices=generalisation.CHOICES,
    needs=generalisation.needs,
    over_seeds="generalisation-seeds",
    shows_incomplete=True,
    varies_task=True,
)

METHOD = Method(
    "generalisation",
    lambda study: [_VIEW] if study.has("task_settings") else [],
    page=Page(
        "Generalise",
        EPISODE_LIST,
        {"generalisation": 1, "generalisation-seeds": 1},
        {"activity": 1, "actions": 1, "track": 1},  # show the episode that a click opens
        lead="generalisation",
        tab=WHAT_IF,
        label="Changed task",
    ),
)
