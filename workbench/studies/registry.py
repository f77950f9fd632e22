"""Finding studies: our own, and those that other packages add through an entry point."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from workbench.analysis.alignment import aligned_to_event
from workbench.analysis.panels import pages_for, views_for
from workbench.analysis.views.grouped_episodes import with_groups
from workbench.capture.study import CaptureStudy
from workbench.comparison import cards, similarity_views, through_training, transplant_view
from workbench.comparison.views import (
    COMPARE_PAGE,
    pages_over_seeds,
    shared_views,
    views_over_seeds,
)
from workbench.core.errors import WorkbenchError
from workbench.gym.study import GymStudy
from workbench.logs.study import LogStudy
from workbench.plots.view import marked_as_saved
from workbench.racing.study import RacingStudy
from workbench.runs.study import IMPORTED, Study

ENTRY_POINTS = "workbench.studies"


def with_shared_views(study: Study[Any]) -> Study[Any]:
    """Add the lab's views, the comparisons and their pages to those that the study has itself."""
    views = {view.name: view for view in study.views}
    for view in views_for(study):
        views.setdefault(view.name, view)
    if "episodes" in views and study.has("episodes"):
        views["episodes"] = with_groups(views["episodes"])
    if study.has("episodes"):
        views = {name: aligned_to_event(view) for name, view in views.items()}
    if study.has("episodes"):
        views.setdefault(through_training.VIEW.name, through_training.VIEW)
    if study.browser.replays_episode:
        views = {name: marked_as_saved(view) for name, view in views.items()}
    views |= {view.name: view for view in shared_views(views.get("learning-curve"))}
    views |= {view.name: view for view in views_over_seeds(views.values())}
    if study.has("episodes"):
        views |= {view.name: marked_as_saved(view) for view in cards.VIEWS}
    if study.has("runner"):
        views |= {view.name: view for view in (*similarity_views.VIEWS, transplant_view.VIEW)}
    study.views = tuple(views.values())
    study.pages = tuple(pages_for(study))
    if not any(page.compares for page in study.pages):
        study.pages += (COMPARE_PAGE,)
    shared = (*cards.PAGES, *pages_over_seeds(views), similarity_views.PAGE)
    study.pages += tuple(trimmed for page in shared if (trimmed := page.with_only(views)).centre)
    return study


@cache
def _built_in() -> dict[str, Study[Any]]:
    """Make our studies on first use, since their views may be from a package that imports us."""
    studies = (CaptureStudy(), RacingStudy(), GymStudy(), LogStudy())
    return {study.name: with_shared_views(study) for study in studies}


@cache
def _load_installed() -> tuple[dict[str, Study[Any]], dict[str, str]]:
    """Load other packages' studies. Return them, and why any failed to load, by name."""
    loaded, faults = {}, {}
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            if entry.name in _built_in() or entry.name in loaded:
                raise ValueError("another study has that name")
            study = entry.load()()
            if study.name != entry.name:
                raise ValueError(f"its class is named {study.name!r}, and not like its entry point")
            loaded[entry.name] = with_shared_views(study)
        except Exception as error:
            faults[entry.name] = (
                f"The study {entry.name} ({entry.value}) cannot be loaded: {error!r}"
            )
    return loaded, faults


def all_studies() -> list[Study[Any]]:
    """Return the built-in studies, and then those of other packages."""
    return [*_built_in().values(), *_load_installed()[0].values()]


def load_faults() -> list[str]:
    """Return a sentence for each installed study that cannot be used."""
    return list(_load_installed()[1].values())


def study_named(name: str) -> Study[Any]:
    """Return the study of that name, or raise a `WorkbenchError` that says why there is none."""
    if study := _built_in().get(name) or _load_installed()[0].get(name):
        return study
    known = ", ".join(study.name for study in all_studies())
    unknown = f"Unknown study {name!r}; install its package. This program has {known}"
    raise WorkbenchError(_load_installed()[1].get(name, unknown))


def leading_study(studies: Iterable[Study[Any]]) -> Study[Any]:
    """Return the study whose views can show runs of all these. Imported curves go with any."""
    by_name = {study.name: study for study in studies if study.name != IMPORTED}
    if len(by_name) > 1:
        raise WorkbenchError("These runs are of different studies, whose scores do not compare")
    return next(iter(by_name.values()), _built_in()[IMPORTED])
