"""The score on a changed task, as a method of the lab. `probe` does not run it."""

from workbench.analysis.method import EPISODE_LIST, Method
from workbench.analysis.views import curves
from workbench.plots.view import Page, View

_VIEW = View(
    "generalisation",
    "Score on a changed task",
    curves.generalisation,
    choices=("setting",),
    needs=curves.needs_generalisation,
    over_seeds="generalisation-seeds",
    shows_incomplete=True,
)

METHOD = Method(
    "generalisation",
    lambda study: [_VIEW] if study.has("task_settings") else [],
    page=Page("Generalise", EPISODE_LIST, {"generalisation": 1}, {}, lead="generalisation"),
)
