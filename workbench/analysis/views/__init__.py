"""The lab's views and pages, and which of them a study gets."""

from functools import partial
from typing import Any

from workbench.analysis.measures import summary_job
from workbench.analysis.memory import memory_job
from workbench.analysis.neuron_table import first_neuron_table, neuron_table_job
from workbench.analysis.pruning import pruning_job
from workbench.analysis.views import (
    activity,
    curves,
    episodes,
    intervening,
    probes,
    steering,
    trajectories,
    weights,
)
from workbench.plots.plot import Table
from workbench.plots.selection import Selection
from workbench.plots.view import Page, View, at_checkpoint
from workbench.runs.study import AnyRun, Study

_NEURONS = {"neurons": 400}
_EPISODES = {"episodes": 400}

# A study gets each of these unless a page of its own has the same lead.
LAB_PAGES = (
    Page("Summary", _NEURONS, {"summary": 3, "memory": 1}, {}, lead="memory"),
    Page("Steer", _EPISODES, {"steering": 1}, {"steered-episode": 1, "field": 1}, lead="steering"),
    Page("Prune", _NEURONS, {"pruning": 1}, {"effects": 1, "activity": 1}, lead="pruning"),
    Page("Fixed points", _EPISODES, {"fixed-points": 1}, {"eigenvalues": 1}, lead="fixed-points"),
    Page("Generalise", _EPISODES, {"generalisation": 1}, {}, lead="generalisation"),
)


def views_for(study: Study[Any]) -> list[View]:
    """What a study's runs offer follows from what they have."""
    if not study.has("episodes"):
        return []
    knobs = study.browser.episode_knobs
    of_episode = partial(View, knobs=knobs, intervenes=study.browser.replays_episode)
    views = [
        View("episodes", "Episodes", episodes.episode_table, kind="table"),
        of_episode(
            "activity",
            "Hidden activity",
            activity.activity,
            knobs=(activity.ORDER, *knobs),
            needs=activity.needs,
            beside="apart",
        ),
        of_episode(
            "trajectories",
            "Trajectories",
            trajectories.trajectories,
            needs=lambda run, _: run.lab_setup.prepare(),
        ),
        View(
            "neurons",
            "Neurons",
            _neuron_table,
            "table",
            needs=at_checkpoint(neuron_table_job),
            shows_incomplete=True,
            meanwhile=first_neuron_table,
        ),
    ]
    has_signals = bool(study.probe_targets) or study.lab_setup.has_own_signals
    if has_signals:
        of_target = partial(
            View,
            knobs=(probes.target_knob(study),) if study.probe_targets else (),
            reads_signal=not study.probe_targets,
            choices=("event",),
            needs=probes.needs,
        )
        views += [
            of_target("probes", "Probes", probes.probes, over_seeds="probes-seeds"),
            of_target("correlations", "The neuron's correlation", probes.correlations),
        ]
    if study.has("runner"):
        views += _played_views(study, has_signals)
    views += [
        View(f"{name}-weights", f"{name.capitalize()} weights", partial(weights.weight_map, name))
        for name in study.weight_maps
    ]
    if not study.pages:  # a study that lays out its own pages has its own views of an episode
        views.append(
            of_episode("signals", "Signals", episodes.signals, reads_signal=True, beside="together")
        )
    return views


def _played_views(study: Study[Any], has_signals: bool) -> list[View]:
    """Those for which the task is played again."""
    of_replay = partial(View, intervenes=True, needs=intervening.replays_job)
    of_points = partial(
        View,
        knobs=(*trajectories.KNOBS, *study.browser.episode_knobs),
        needs=trajectories.needs,
        shows_incomplete=True,
    )
    views = [
        View(
            "summary",
            "The lab's summary",
            _summary,
            "table",
            needs=at_checkpoint(summary_job),
            over_seeds="summary-seeds",
            shows_incomplete=True,
        ),
        View(
            "memory",
            "Memory test",
            intervening.memory,
            "table",
            needs=at_checkpoint(memory_job),
            over_seeds="memory-seeds",
        ),
        of_replay("intervention", "Intervention", intervening.intervention),
        View(
            "effects",
            "Effect on the score",
            intervening.effects,
            "table",
            intervenes=True,
            needs=intervening.needs_effects,
        ),
        View(
            "pruning",
            "Pruning curve",
            curves.pruning,
            needs=at_checkpoint(pruning_job),
            over_seeds="pruning-seeds",
            shows_incomplete=True,
        ),
        of_points(
            "fixed-points",
            "Fixed points",
            trajectories.fixed_points,
            intervenes=study.browser.replays_episode,
        ),
        of_points("eigenvalues", "Its eigenvalues", trajectories.eigenvalues),
    ]
    if has_signals:
        views += [
            View(
                "steering",
                "Dose and response",
                steering.steering,
                knobs=(steering.STEP,),
                choices=steering.CHOICES,
                needs=steering.needs,
                over_seeds="steering-seeds",
                shows_incomplete=True,
            ),
            of_replay(
                "steered-episode",
                "The steered episode",
                intervening.steered_episode,
                knobs=(intervening.COMPONENT,),
            ),
        ]
    if study.has("task_settings"):
        views.append(
            View(
                "generalisation",
                "Score on a changed task",
                curves.generalisation,
                choices=("setting",),
                needs=curves.needs_generalisation,
                over_seeds="generalisation-seeds",
                shows_incomplete=True,
            )
        )
    return views


def pages_for(study: Study[Any]) -> list[Page]:
    """A study's own pages, or else plain ones, and then those of the lab that it lacks."""
    names = {view.name for view in study.views}
    maps = {f"{name}-weights": 1 for name in study.weight_maps}
    plain = (
        Page("Episode", _EPISODES, {"signals": 1, "activity": 1}, {"learning-curve": 1}, True),
        Page(
            "Neurons",
            _NEURONS,
            {"activity": 1, "probes": 1},
            {"trajectories": 1, **maps},
            lead="neurons",
        ),
        Page(
            "Intervene", _NEURONS, {"intervention": 1}, {"memory": 1, "effects": 2}, lead="effects"
        ),
    )
    pages = list(study.pages) or [
        shown for page in plain if (shown := page.with_only(names)).centre
    ]
    leads = {page.lead for page in pages}
    lacking = [page for page in LAB_PAGES if page.lead in names - leads]
    pages += [page.with_only(names) for page in lacking]
    return pages or [Page("Curve", {}, {"learning-curve": 1}, {})]


def _neuron_table(run: AnyRun, selection: Selection) -> Table:
    return neuron_table_job(run, selection.checkpoint).as_far_as_known()


def _summary(run: AnyRun, selection: Selection) -> Table:
    return summary_job(run, selection.checkpoint).as_far_as_known()
