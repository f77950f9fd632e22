"""Choosing the lab's views and pages for a study, by whether it has episodes and a runner."""

from dataclasses import replace
from functools import partial
from typing import Any

from workbench.analysis.grouping import ALIGNED_CHOICES, BINS, THIS_EPISODE, needs_trials
from workbench.analysis.method import EPISODE_LIST, NEURON_LIST
from workbench.analysis.methods import all_methods
from workbench.analysis.summary import summary_job
from workbench.analysis.views import (
    activity,
    episodes,
    group_means,
    grouped_trajectories,
    intervening,
    trajectories,
    weights,
)
from workbench.analysis.views.grouped_responses import RESPONSE_VIEWS
from workbench.plots.tabs import DYNAMICS, MEMORY, NEURONS, TRAINING, WHAT_IF
from workbench.plots.view import Page, View, at_checkpoint
from workbench.runs.study import Study

_PLAYED_VIEWS = (
    View(
        "summary",
        "All of the lab's numbers",
        lambda run, selection: summary_job(run, selection.checkpoint).as_far_as_known(),
        "table",
        needs=at_checkpoint(summary_job),
        over_seeds="summary-seeds",
        shows_incomplete=True,
    ),
    View(
        "intervention",
        "Intervention",
        intervening.intervention,
        intervenes=True,
        needs=intervening.replays_job,
    ),
    View(
        "effects",
        "Effect on the score",
        intervening.effects,
        "table",
        intervenes=True,
        needs=intervening.needs_effects,
    ),
)
_PLAIN_PAGES = (
    Page(
        "Episode",
        EPISODE_LIST,
        {"signals": 1, "activity": 1},
        {"learning-curve": 1},
        follows_training=True,
    ),
    Page(
        "Neurons",
        NEURON_LIST,
        {"activity": 1, "probes": 1},
        {"trajectories": 1},
        lead="neurons",
        label="Activity",
    ),
    Page(
        "Intervene",
        NEURON_LIST,
        {"intervention": 1},
        {"memory": 1, "effects": 2},
        lead="effects",
        tab=WHAT_IF,
        label="Interventions",
    ),
)
_TRAINING_PAGE = Page(TRAINING, EPISODE_LIST, {"through-training": 1}, {"learning-curve": 1})
_GROUPED_PAGES = (
    Page("Tuning", NEURON_LIST, {"tuning": 1}, {"tuning-all": 1}, tab=NEURONS),
    Page(
        "Conditions",
        EPISODE_LIST,
        {"trajectories": 4, "group-means": 3},
        {"psychometric": 4, "tuning": 5},
        tab=DYNAMICS,
        label="Trajectories",
    ),
)
# Saved sessions and notes may name these two, and must still lead to the same panels.
_former = partial(Page, tab=MEMORY, is_listed=False)
_FORMER_PAGES = (
    _former(
        "Summary",
        NEURON_LIST,
        {"summary": 3, "memory": 1, "through-training": 2},
        {},
        lead="memory",
    ),
    _former(
        "Memory",
        EPISODE_LIST,
        {"dimension": 1, "rebuild": 1},
        {"swap": 1, "field": 1, "track": 1, "actions": 1},
        lead="dimension",
        label="Three methods",
    ),
)


def views_for(study: Study[Any]) -> list[View]:
    """Return the views of a study's episodes, and those of every method that it can use."""
    if not study.has("episodes"):
        return []
    knobs, plays = study.browser.episode_knobs, study.has("runner")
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
            knobs=(*trajectories.GROUPED_KNOBS, *knobs),
            choices=ALIGNED_CHOICES,
            needs=trajectories.needs_paths,
        ),
        View(
            "group-means",
            "Mean over episodes",
            group_means.group_means,
            knobs=(BINS, THIS_EPISODE),
            choices=(*ALIGNED_CHOICES, group_means.AVERAGED),
            needs=needs_trials,
        ),
        View("scree", "Variance by component", grouped_trajectories.scree, needs=needs_trials),
        *RESPONSE_VIEWS,
        *(_PLAYED_VIEWS if plays else ()),
    ]
    for method in all_methods():
        views += method.views(study) if plays or not method.plays else ()
    views += [
        View(f"{name}-weights", f"{name.capitalize()} weights", partial(weights.weight_map, name))
        for name in study.weight_maps
    ]
    if not study.pages:  # a study that lays out its own pages has its own views of an episode
        views.append(
            of_episode("signals", "Signals", episodes.signals, reads_signal=True, beside="together")
        )
    return views


def pages_for(study: Study[Any]) -> list[Page]:
    """Return a study's own pages, or else plain ones, and then the methods' pages that it lacks."""
    names = {view.name for view in study.views}
    maps = {f"{name}-weights": 1 for name in study.weight_maps}
    episode, neurons, intervene = _PLAIN_PAGES
    plain = episode, replace(neurons, right={**neurons.right, **maps}), intervene
    pages = list(study.pages) or [
        trimmed for page in plain if (trimmed := page.with_only(names)).centre
    ]
    if not pages:
        return [Page("Curve", {}, {"learning-curve": 1}, {})]
    titles = {page.title for page in pages}
    shared = [page.with_only(names) for page in (_TRAINING_PAGE, *_GROUPED_PAGES)]
    pages += [page for page in shared if page.centre and page.title not in titles]
    for method in all_methods():  # whose order is that of a tab's list
        if method.page and method.page.lead in names:
            own = [page for page in pages[1:] if page.lead == method.page.lead]
            pages = [page for page in pages if page not in own]
            pages += own or [method.page.with_only(names)]
    on_training = {name for page in study.pages if page.follows_training for name in page.views}
    kept = names - ({"through-training"} & on_training)
    former = [page.with_only(kept) for page in _FORMER_PAGES if page.title not in titles]
    return [*pages, *(page for page in former if page.lead)]
