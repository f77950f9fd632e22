"""What a method of the lab is: one entry, from which its commands, measures and panels follow."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from workbench.analysis.measure import Measure, Reading
from workbench.analysis.question import Question
from workbench.core.messages import Message, caution, joined, sentences, split_note, uncapitalised
from workbench.plots.view import Page, View
from workbench.runs.lab_types import LabReport, ProbeOptions
from workbench.runs.study import AnyRun, Study

MOST_SUMMARISED = 4  # signals, of which the summary gives the first
NUMBER_FORMAT = "z.4g"
NEURON_LIST = {"neurons": 400}  # the left column of a page
EPISODE_LIST = {"episodes": 400}
# The right column of a page that opens example episodes. A study has two of these at most.
EPISODE_VIEWS = dict.fromkeys(("field", "q-values", "track", "controls", "signals", "actions"), 1)


@dataclass(frozen=True)
class Method:
    """A method of the lab. `define_method` makes one from a single function.

    Attributes:
        name: As `probe --only` takes it.
        views: From a study, the method's panels. Each has a name in `workbench figure`.
        measures: From a run and a checkpoint, its numbers for the summary, Compare and seeds.
        add_to_report: Adds its JSON values and its tables to the report of `workbench probe`. With
            None, `probe` does not run it.
        page: The window's page for it. A study gets this unless one of its own has the same lead.
        questions: From a run and a checkpoint, what it answers on the Findings page and in reports.
        seeds_panel: The name of its view on the page "Seeds", to which only old sessions lead.
        plays: Whether it is left out where the task cannot be played again.
        changes_neurons: Whether it sets neurons, so that the runner's `reach` limits it.
        options: The fields of `ProbeOptions` that it obeys.
        named_measures: What `probe` also sums up over seeds, if the method was asked for.
    """

    name: str
    views: Callable[[Study[Any]], Sequence[View]]
    measures: Callable[[AnyRun, int], Sequence[Measure]] = lambda run, checkpoint: ()
    add_to_report: Callable[[LabReport, AnyRun, int], None] | None = None
    page: Page | None = None
    questions: Callable[[AnyRun, int], Sequence[Question]] = lambda run, checkpoint: ()
    seeds_panel: str = ""
    plays: bool = True
    changes_neurons: bool = False
    options: tuple[str, ...] = ()
    named_measures: Callable[[ProbeOptions], Sequence[Measure]] = lambda options: ()


def has_signals(study: Study[Any]) -> bool:
    """Whether the study's runs can have signals to probe and to steer along."""
    return bool(study.probe_targets) or study.lab_setup.has_own_signals


def limits_about(signal: str, limits: Sequence[str]) -> str:
    """Join the limits of a result, with the name of the signal that they concern in front."""
    return joined(": ", signal, sentences(*limits)) if limits else ""


def label_and_text(caveat: str) -> tuple[str, str]:
    """Split a caveat into the name of its signal or arm, which may be empty, and what it says."""
    if isinstance(caveat, Message) and caveat.template == "{part0}: {part1}":
        return caveat.slots["part0"], caveat.slots["part1"]
    return "", caveat


def caveats_of(readings: Iterable[Reading]) -> list[str]:
    """Return each caveat of these readings once, marked to stay in sight."""
    texts = dict.fromkeys(text for reading in readings for text in reading.caveats if text)
    return [caution(text) for text in texts]


def row_notes_of(title: str, readings: Collection[Reading]) -> list[tuple[str, str]]:
    """Return the explanations and caveats of a table's row, each with the row's title."""
    texts = [reading.explanation for reading in readings if not math.isnan(reading.estimate.value)]
    for caveat in (caveat for reading in readings for caveat in reading.caveats):
        label, said = label_and_text(caveat)
        if not label:
            texts.append(caution(caveat))
        elif label.startswith("“"):  # an arm's name
            texts.append(caution(Message("In {arm}, {text}", arm=label, text=uncapitalised(said))))
        else:  # a signal's, as in `limits_about`. The row's title takes its place
            texts += map(caution, split_note(said))
    return [(title, text) for text in dict.fromkeys(texts) if text]


def with_runner_note(result: dict[str, Any], run: AnyRun, checkpoint: int) -> dict[str, Any]:
    """Add what must go with any played number to the `finding` and `limits` of a JSON result."""
    note = run.wording.runner_note(checkpoint)
    limits = [*result["limits"], *filter(None, [note])]
    return result | {"finding": sentences(result["finding"], note), "limits": limits}
