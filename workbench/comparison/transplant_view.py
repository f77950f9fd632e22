"""The view of transplants: one pair with its controls, or the matrix of donors and receivers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from workbench.analysis.plotting import message_plot
from workbench.analysis.transplant import DONOR, LABELS, transplant_job
from workbench.analysis.views import shares
from workbench.analysis.views.shares import WHEN, WHEN_STEP, ShareRow, selected_when, when_controls
from workbench.comparison import notes, similarity_views
from workbench.comparison.shared_inputs import Network
from workbench.comparison.transplants import CONTROLS, Transplants, columns_job, networks_of
from workbench.compute.jobs import OtherNetwork
from workbench.core.errors import Unanswerable
from workbench.core.memory_moment import When
from workbench.core.messages import Message, caution, joined, sentences
from workbench.core.places import RunPlace
from workbench.core.transplanting import Transplant
from workbench.plots.colours import Scale
from workbench.plots.controls import Choice, Control
from workbench.plots.plot import Plot
from workbench.plots.selection import Knob, Networks, Selection
from workbench.plots.view import View, run_names
from workbench.runs.study import IMPORTED, AnyRun

# Either one makes the view that of a pair, which may be two checkpoints of one run.
DONOR_CHECKPOINT, RECEIVER_CHECKPOINT = (
    Knob(f"{role}_checkpoint", 0, 1e15, step=1) for role in ("donor", "receiver")
)
_DONOR = Knob.choice("donor", "first", "second")  # of two runs


def _draw(runs: Sequence[AnyRun], selection: Selection) -> Plot:
    runs = [run for run in runs if run.study.name != IMPORTED]
    numbers = [selection.read(knob) for knob in (DONOR_CHECKPOINT, RECEIVER_CHECKPOINT)]
    try:
        runs = similarity_views.chosen_runs(runs, selection)
        is_pair = len(runs) == 2 or (len(runs) == 1 and not np.isnan(numbers).all())
        if not is_pair or any(run.is_left_out for run in runs):
            return _matrix(runs, selection)
        donor, receiver = (runs[-1], runs[0]) if selection.read(_DONOR) else (runs[0], runs[-1])
        donated, received = (None if np.isnan(number) else int(number) for number in numbers)
        if not np.isfinite(numbers).any() and "training" in (donor.status, receiver.status):
            raise Unanswerable("States are transplanted once training has ended.")
        pair = (donor, donor.resolve(donated)), (receiver, receiver.resolve(received))
        return _pair(*pair, runs, selection)
    except Unanswerable as error:
        return message_plot(error.args[0], [_way_back(selection)])


def _way_back(selection: Selection) -> list[Control]:
    """Return a control that leaves a chosen moment at which nothing could be measured."""
    if not selection.choice(WHEN):
        return []
    usual = selection.with_choices(**{WHEN: ""}).reset(WHEN_STEP)
    return [Choice("When", [selection.choice(WHEN), "default"], 0, [selection, usual].__getitem__)]


def _opening(
    selection: Selection, donor: Network, receiver: Network, when: When, episode: int
) -> Selection:
    """Ask the window for one of the receiver's lab episodes, with and without the donor's state."""
    (source, number), (run, checkpoint) = donor, receiver
    place = RunPlace(path=source.path, identity=source.manifest.identity)
    change = Transplant(place, number, when.event, when.step)
    start = shares.branch_at(run, Selection(checkpoint), episode, change)
    wanted = Networks.of(selection, [(str(run.path), checkpoint)])
    return replace(
        wanted, episode=start.episode, seed=start.seed, scenario=start.scenario, intervention=change
    )


def _pair(donor: Network, receiver: Network, runs: Sequence[AnyRun], selection: Selection) -> Plot:
    """Plot one donor's share beside its controls'."""
    found = transplant_job(OtherNetwork(*donor), *receiver, selected_when(selection)).awaited()
    worth, networks = found.worth, (donor, receiver)
    controls = when_controls(receiver[0], replace(selection, checkpoint=None), worth.when)
    if len(runs) == 2:
        turn = partial(selection.with_knob, _DONOR)
        controls.insert(0, Choice("Donor", run_names(runs), int(selection.read(_DONOR)), turn))
    of_runners = dict.fromkeys(run.wording.runner_note(number) for run, number in networks)
    finding = sentences(found.finding, *of_runners)
    if found.why_not:
        return message_plot(finding, [controls])
    episode = worth.typical_episode(found.returns[DONOR])
    opens = partial(_opening, selection, donor, receiver, worth.when, episode)
    rows = [
        ShareRow(label, found.share(source), source != DONOR, opens if source == DONOR else None)
        for source, label in LABELS.items()
        if source in found.returns
    ]
    giver, taker = (
        joined(", ", name, run.wording.checkpoint_name(number))
        for name, (run, number) in zip(run_names([donor[0], receiver[0]]), networks, strict=True)
    )
    method = Message(
        "The donor is {donor}, and the receiver {receiver}. Each map was fitted on other episodes. "
        "Bars: 95% intervals.",
        donor=giver,
        receiver=taker,
    )
    plot = shares.share_plot(rows)
    return replace(plot, controls=[controls], note=sentences(finding, method), finding=finding)


def _matrix(runs: Sequence[AnyRun], selection: Selection) -> Plot:
    """Plot the shares with a row for each donor, and a column for each receiver."""
    compared = networks_of(runs)
    if not compared.arms and runs[0].status == "training":
        raise Unanswerable("States are transplanted once training has ended.")
    found = Transplants(compared, columns_job(compared, selected_when(selection)).awaited())
    first, _ = compared.networks[0]
    controls = [when_controls(first, replace(selection, checkpoint=None), found.when)]
    if found.is_complete and np.isnan(found.matrix).all():
        return message_plot(found.finding, controls)

    def play(donor: int, receiver: int) -> Selection:
        if donor >= found.count or np.isnan(found.matrix[donor, receiver]):
            return selection
        received, networks = found.columns.received[receiver], compared.networks
        episode = received.cells[donor].episode
        return _opening(selection, networks[donor], networks[receiver], received.when, episode)

    rows = dict(zip(CONTROLS, found.estimates[0, found.count :], strict=True))
    scale = Scale("Share recovered", 0, 1)
    plot = similarity_views.matrix_plot(compared, found.matrix, rows, scale, play)
    is_clipped = (found.estimates[0] < -0.05).any() or (found.estimates[0] > 1.05).any()
    note = sentences(
        found.finding,
        "Each map was fitted on other episodes. A grey cell has no share.",
        caution("Shares below 0 or above 1 have the colours of 0 and 1.") if is_clipped else "",
    )
    return replace(
        plot,
        x=replace(plot.x, label="Receiver"),
        y=replace(plot.y, label="Donor"),
        controls=controls,
        note=note,
        finding=found.finding,
        left_out=notes.left_out_by_choice(compared.arms),
    )


VIEW = View(
    "transplant",
    "Transplants between networks",
    _draw,
    takes="experiment",
    knobs=(WHEN_STEP, _DONOR, DONOR_CHECKPOINT, RECEIVER_CHECKPOINT),
    choices=(WHEN, similarity_views.CHECKPOINTS),
    shows_incomplete=True,
)
