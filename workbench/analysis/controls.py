"""The buttons and fields that set an intervention."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from workbench.core.episodes import neuron_names
from workbench.core.interventions import Clamp, Cut, Forget, Patch, Steer, require_neuron
from workbench.core.policy import Connection
from workbench.core.swap import Swap
from workbench.plots.controls import Button, Choice, Control, Number
from workbench.plots.selection import Draft, Selection
from workbench.runs.study import AnyRun

_CUT_LEAVES = ("the mean", "zero")


def intervention_controls(run: AnyRun, selection: Selection, last_step: int) -> list[list[Control]]:
    """Return rows of controls to clamp, patch and, where possible, cut the selected neurons.

    Args:
        run: A run that has a runner.
        selection: What is on show.
        last_step: The last step that an episode can have.
    """
    runner, draft = run.runner(selection.checkpoint), draft_of(selection)
    names = neuron_names(runner.units)
    neuron = require_neuron(selection.neuron, len(names))
    neurons = [require_neuron(member, len(names)) for member in selection.neurons]
    who = names[neuron] if len(neurons) == 1 else f"these {len(neurons)}"
    limit = min(group.limit for group in runner.units)
    levels = list(dict.fromkeys([None, -limit, 0.0, limit, draft.value]))
    donor = run.lab_setup.donor(selection)
    forget = Forget(draft.first_step, draft.last_step)

    def choose_first(step: float) -> Selection:
        last = None if draft.last_step is None else max(draft.last_step, int(step))
        return change_draft(selection, first_step=int(step), last_step=last)

    def choose_last(step: float) -> Selection:
        last = None if step >= last_step else int(step)
        return change_draft(selection, first_step=min(draft.first_step, int(step)), last_step=last)

    timed = not isinstance(selection.intervention, Cut | Steer | Swap)
    shown_last = last_step if draft.last_step is None else min(draft.last_step, last_step)
    clear = Button(
        "Clear",
        replace(selection, intervention=None, draft=Draft()) if selection.intervention else None,
    )
    return [
        [
            Button(f"Clamp {who}", add_neurons(selection, Clamp, neurons)),
            Choice(
                "Clamp at",
                ["the mean" if level is None else f"{level:g}" for level in levels],
                levels.index(draft.value),
                lambda index: change_draft(selection, value=levels[index]),
            ),
            Button("Forget", replace(selection, draft=draft, intervention=forget)),
        ],
        [
            Button(f"Patch {who}", add_neurons(selection, Patch, neurons)),
            Button("Patch all", add_neurons(selection, Patch, range(len(names)))),
            Number(
                f"from {donor.name}",
                donor.default if draft.donor is None else draft.donor,
                donor.low,
                donor.high,
                donor.step,
                lambda value: change_draft(selection, donor=value),
            ),
        ],
        *([_cut_controls(selection, runner.connections, who)] if runner.connections else []),
        [
            Number("Steps", draft.first_step, 0, last_step, 1, choose_first if timed else None),
            Number("to", shown_last, 0, last_step, 1, choose_last if timed else None),
            clear,
        ],
    ]


def _cut_controls(
    selection: Selection, connections: Sequence[Connection], name: str
) -> list[Control]:
    receivers = [receiver for connection in connections for receiver in connection.receivers]
    receiver = receiver_of(selection, connections)
    aimed = change_draft(selection, receiver=receiver)
    return [
        Button(f"Cut {name}", add_neurons(aimed, Cut, selection.neurons)),
        Choice(
            "to",
            [str(option) for option in receivers],
            receivers.index(receiver),
            lambda index: change_draft(selection, receiver=receivers[index]),
        ),
        Choice(
            "Cut leaves",
            _CUT_LEAVES,
            int(draft_of(selection).zero),
            lambda index: change_draft(selection, zero=bool(index)),
        ),
    ]


def draft_of(selection: Selection) -> Draft:
    """Return the values that the controls show: the intervention's, and else the draft's."""
    if selection.intervention is None:
        return selection.draft
    return replace(selection.draft, **_shared_fields(selection.intervention, Draft))


def receiver_of(selection: Selection, connections: Sequence[Connection]) -> int | str:
    """Return the selected receiver of a cut. The default is the first connection's first."""
    receivers = [receiver for connection in connections for receiver in connection.receivers]
    chosen = draft_of(selection).receiver
    return chosen if chosen is not None and chosen in receivers else receivers[0]


def change_draft(selection: Selection, **changes: Any) -> Selection:
    """Return the selection with these fields changed in its draft and in its intervention."""
    draft = replace(draft_of(selection), **changes)
    intervention = selection.intervention
    if intervention:
        intervention = replace(intervention, **_shared_fields(draft, type(intervention)))
    return replace(selection, draft=draft, intervention=intervention)


def add_neurons(
    selection: Selection, kind: type[Clamp | Patch | Cut], neurons: Sequence[int]
) -> Selection:
    """Return the selection with these neurons added to its intervention.

    An intervention of another kind is replaced, though its range of steps stays.
    """
    kept = selection.intervention.neurons if isinstance(selection.intervention, kind) else ()
    draft = draft_of(selection)
    intervention = kind(tuple(sorted({*kept, *neurons})), **_shared_fields(draft, kind))
    return replace(selection, draft=draft, intervention=intervention)


def _shared_fields(source: Any, kind: Any) -> dict[str, Any]:
    """Return the values of `source` for which the dataclass `kind` has a field too."""
    return {
        field.name: getattr(source, field.name)
        for field in fields(kind)
        if hasattr(source, field.name)
    }
