"""Every view of every study, on runs and selections that bring out most of its words."""

from workbench import studies
from workbench.core.interventions import Clamp, Forget
from workbench.core.paths import packaged
from workbench.export.recipe import Panel, Recipe
from workbench.plots.selection import Selection

VIEWS = [
    (study.name, view) for study in studies.all_studies() if study.paper for view in study.views
]
VIEWS += [("gym", view) for view in studies.study_named("gym").views if view.takes != "experiment"]
# These take a minute on the larger networks, or need networks that filter-study does not keep.
VIEWS = [
    (study, view)
    for study, view in VIEWS
    if study == "capture"
    or not (view.name in ("pruning", "summary", "through-training") or "-seeds" in view.name)
]
PLOTS = [(study, view.name) for study, view in VIEWS if view.kind == "plot"]
PAIRED = [(study, view.name) for study, view in VIEWS if view.beside]
TABLES = [(study, view.name) for study, view in VIEWS if view.kind == "table"]

_SELECTIONS = {
    "capture": Selection(neuron=13, scenario=(("speed", 0.45),), intervention=Clamp((3,), 4, 9)),
    "racing": Selection(neuron=40, knobs=(("grace_steps", 2), ("z3", 2)), intervention=Clamp((3,))),
    "gym": Selection(neuron=9, signal="pole angular velocity", intervention=Forget(20, 40)),
}
_SEEDS = sorted((packaged("models") / "prediction-study/capture").glob("seed-*"))[:2]
_BUNDLED = {"capture": "capture", "racing": "racing", "gym": "cartpole"}


def runs_for(study, name, experiment):
    if name.endswith("-seeds"):
        return studies.open_runs(_SEEDS)
    if name.startswith(("similarity", "transplant")):  # the racing sweeps keep no networks
        return studies.open_runs(_SEEDS if study == "capture" else _BUNDLED[study])
    compares = studies.study_named(study).view(name).takes == "experiment"
    return studies.open_runs(
        [{"capture": experiment, "racing": "filter-study"}[study] if compares else _BUNDLED[study]]
    )


def recipe_of(study, *names, selection=None, step=None, runs=None, **page):
    selection = _SELECTIONS[study] if selection is None else selection
    panels = [
        Panel.of(name, runs or [studies.open_run(_BUNDLED[study])], selection, step)
        for name in names
    ]
    return Recipe(panels=panels, **page)
