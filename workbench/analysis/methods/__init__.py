"""The registry of the lab's methods: ours, and those that other packages add by an entry point."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import entry_points

from workbench.analysis.measure import Measure
from workbench.analysis.method import Method
from workbench.analysis.methods import (
    dimension,
    fixed_points,
    generalisation,
    memory,
    neurons,
    probes,
    pruning,
    rebuild,
    steering,
    swap,
)
from workbench.analysis.question import Question
from workbench.core.errors import WorkbenchError
from workbench.core.names import match_name
from workbench.runs.lab_types import ProbeOptions
from workbench.runs.study import AnyRun

ENTRY_POINTS = "workbench.methods"

_BUILT_IN = (
    memory.METHOD,
    neurons.METHOD,
    probes.METHOD,
    steering.METHOD,
    rebuild.METHOD,
    pruning.METHOD,
    dimension.METHOD,
    fixed_points.METHOD,
    swap.METHOD,
    generalisation.METHOD,
)


@cache
def _load_installed() -> tuple[list[Method], list[str]]:
    """Load other packages' methods. One that cannot be loaded gives a sentence, and stops none."""
    loaded: list[Method] = []
    faults = []
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            method = entry.load()
            if not isinstance(method, Method) or method.name != entry.name:
                raise ValueError(f"it must be a Method that is named {entry.name!r}")
            if any(method.name == other.name for other in (*_BUILT_IN, *loaded)):
                raise ValueError("another method has that name")
            loaded.append(method)
        except Exception as error:
            faults.append(f"The method {entry.name} ({entry.value}) cannot be loaded: {error!r}")
    return loaded, faults


def all_methods() -> list[Method]:
    """Return every method, in the order in which results are given."""
    return [*_BUILT_IN, *_load_installed()[0]]


def has_installed_methods() -> bool:
    """Whether another package has added a method."""
    return bool(_load_installed()[0])


def method_faults() -> list[str]:
    """Return a sentence for each installed method that cannot be used."""
    return _load_installed()[1]


def method_names(only: str | Sequence[str] | None = None) -> tuple[str, ...]:
    """Return the names of the methods that `probe` is to run.

    Args:
        only: Some names, in a list or with commas between them. None gives all.
    """
    names = [method.name for method in all_methods() if method.add_to_report]
    if only is None:
        return tuple(names)
    typed = only.split(",") if isinstance(only, str) else only
    try:
        named = {match_name(str(name).replace("-", "_"), names, "method") for name in typed}
    except WorkbenchError as error:
        raise WorkbenchError(". ".join([str(error), *method_faults()])) from None
    return tuple(name for name in names if name in named)


def probe_options(only: str | Sequence[str] | None, **given: str | None) -> ProbeOptions:
    """Return the options of a `probe`, or raise if one is `given` that no chosen method takes."""
    chosen, values = method_names(only), {name: str(v) for name, v in given.items() if v}
    named = set() if only is None else set(chosen)
    for option in values:
        takers = [method.name for method in all_methods() if option in method.options]
        if not set(takers) & set(chosen):
            raise WorkbenchError(f"A {option} is for {', '.join(takers)}, which is not being run")
        named |= set(takers) & set(chosen)
    return ProbeOptions(frozenset(named), **values)


def measures_of(
    run: AnyRun, checkpoint: int | None = None, methods: Sequence[str] | None = None
) -> list[Measure]:
    """Return the measures that a run's study has, of all methods or of some. None is computed."""
    checkpoint = run.resolve(checkpoint)
    return [
        measure
        for method in all_methods()
        if methods is None or method.name in methods
        for measure in method.measures(run, checkpoint)
        if run.study.has("runner") or not measure.plays
    ]


def questions_of(run: AnyRun, checkpoint: int | None = None) -> list[Question]:
    """Return the questions that can be answered for a run now, in their order. None is computed.

    Those that play the task again are left out while `run.why_no_runner` has a reason.
    """
    run.lab_setup.units()
    checkpoint = run.resolve(checkpoint)
    can_play = not run.why_no_runner(checkpoint)
    asked = [question for method in all_methods() for question in method.questions(run, checkpoint)]
    answerable = [question for question in asked if can_play or not question.measure.plays]
    return sorted(answerable, key=lambda question: question.place)
