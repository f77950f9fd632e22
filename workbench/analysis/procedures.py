"""How each method of the lab was carried out, in sentences for the methods of a paper.

Counts are read from the results, and limits from the code that applies them. A change to a method
must be made here too.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from workbench.analysis import fixed_points, probe_data, ridge, slow_dynamics
from workbench.analysis.ablations import AblationScan
from workbench.analysis.dimension import Dimension
from workbench.analysis.dimension_search import RANDOM_SUBSPACES
from workbench.analysis.dose_response import DOSES, LEAST_EFFECT, TEST_DOSE
from workbench.analysis.memory import MemoryTest
from workbench.analysis.method import Method
from workbench.analysis.probe_verdicts import LEAST_GAIN, RESAMPLES
from workbench.analysis.probes import MOST_CATEGORIES, ProbesOverTime, Readout
from workbench.analysis.pruning import RANDOM_ORDERS, Pruning
from workbench.analysis.pruning_order import ENOUGH
from workbench.analysis.rebuild_results import MOST_SHARE, Rebuilding
from workbench.analysis.rebuild_search import LARGEST_SET, LEAST_R2
from workbench.analysis.recovery import ENOUGH_SHARE
from workbench.analysis.simple_method import SimpleMethod
from workbench.analysis.slow_dynamics import SlowDynamics
from workbench.analysis.steering import Steering
from workbench.analysis.swap import SwapMap
from workbench.analysis.swap_pairs import CHANCE
from workbench.core.directions import CONTROLS, REFITS
from workbench.core.moments import moment_name
from workbench.runs.study import AnyRun
from workbench.runs.wording import listed, to_do

_ENDED_EARLY = "The test ended without a number, for the reason that its finding gives."
_PROBED_CONTROLS = {
    probe_data.CLOCK: "a clock",
    probe_data.OBSERVED: "the present observation",
    probe_data.PRESENT: "the present observation with a clock (also read nonlinearly)",
    probe_data.UNTRAINED: "the network with untrained weights",
    probe_data.STRONG_CONTROL: "untrained leaky units that sum a random mix of the inputs",
}


def procedure_of(method: Method, run: AnyRun, results: Sequence[Any]) -> tuple[str, list[str]]:
    """Return a heading, and sentences on how a method was applied to one network.

    Args:
        method: Ours, or another package's.
        run: The network's run.
        results: The result of the job of each of the method's questions.
    """
    if method.name not in _PROCEDURES:
        return _added(method)
    heading, describe = _PROCEDURES[method.name]
    return heading, list(filter(None, describe(run, *results)))


def _episodes(run: AnyRun, count: int) -> str:
    return run.wording.lab_episodes_name(count, each_condition=False)


def _quoted(names: Sequence[str]) -> str:
    return listed([f"“{name}”" for name in names])


def _memory(run: AnyRun, test: MemoryTest) -> list[str]:
    played = (
        f"We played {_episodes(run, len(test.unaltered))} unaltered, and again with the recurrent "
        "state reset before every step."
    )
    swapped = (
        "We also replaced the state at every step by that of another episode at the same step, and "
        "by the mean of those states, both of which keep a clock and remove the episode's content."
    )
    return [
        played,
        run.wording.forget_note,
        "The state of another episode could not be given." if test.why_not else swapped,
        "Returns were paired by the episode's start, and each mean loss has a 95% interval by "
        "Student's t.",
        "A use of memory was shown only if the intervals of the reset, of the other episode's "
        "state and of the mean state all lay above 0.",
    ]


def _clamps(run: AnyRun, scan: AblationScan) -> list[str]:
    return [
        f"Each of the {len(scan.losses):,} neurons in turn was held at its mean activity "
        f"throughout {_episodes(run, scan.baseline.shape[1])}, and the returns were paired with "
        "those of the same starts unaltered.",
        "A neuron mattered if the t interval of its mean loss lay above 0, at 95% after "
        "Bonferroni's correction for the number of neurons.",
        "The control is the median loss over neurons.",
        scan.reach.note,
    ]


def _probes(run: AnyRun, *results: ProbesOverTime | Readout) -> list[str]:
    readout = results[0] if isinstance(results[0], Readout) else results[0].readout
    targets = list(readout.decodings)[: len(results)]
    sources = [name for name in readout.decodings[targets[0]].r2 if name != "network"]
    words = {name: _PROBED_CONTROLS.get(name, f"“{name}”") for name in sources}
    words.pop("shuffled")
    untrained = [words.pop(name) for name in probe_data.UNTRAINED_CONTROLS if name in words]
    controls = "; ".join(words.values()) or "the network with shuffled labels"
    return [
        f"We read {_quoted(targets)} from all neurons by ridge regression, on "
        f"{readout.episodes:,} episodes, with {ridge.FOLDS}-fold cross-validation by episode and "
        "the penalty chosen inside each fold.",
        run.wording.probes_note or readout.note,
        f"A signal with 3 to {MOST_CATEGORIES} values was also classified by linear discriminant "
        "analysis, and the better readout counted.",
        f"Such readouts were also fitted to these controls: {controls}.",
        f"We took the network's gain in R² over the best of them, {readout.focus_name}.",
        f"Its 95% interval comes from {RESAMPLES:,} bootstrap samples of the episodes, widened by "
        "the error of both fits.",
        f"A signal was shown to be held only if the whole interval exceeded {LEAST_GAIN:g}.",
        "The plots have a separate probe for each step, or for each window of steps in long "
        "episodes. These have no part in a verdict, and can read a code that changes over time.",
        f"To ask whether that took training, we added these controls: {'; '.join(untrained)}."
        if untrained
        else "",
    ]


def _steering(run: AnyRun, *results: Steering) -> list[str]:
    def counts(result: Steering) -> str:
        if not result.direction:
            return f"“{result.quantity}” could not be steered, as its finding explains."
        held = _quoted(result.direction.held_fixed)
        loose = _quoted([*result.direction.entangled, *result.direction.not_held])
        return (
            f"The direction of “{result.quantity}” was fitted "
            f"{moment_name(result.event, result.step)} on {result.direction.episodes:,} episodes"
            f"{held and f', with {held} held fixed,'} and tested on {result.tested:,} others"
            f"{loose and f'; {loose} could not be held fixed'}."
        )

    if not any(result.direction for result in results):
        return list(map(counts, results))
    doses = listed([f"±{dose}" for dose in DOSES if dose > 0])
    return [
        "To test whether the agent acts on a signal, we regressed the neurons' activity on that "
        "signal and its confounds, and added a multiple of the signal's coefficients (its "
        "direction) to the activity, once in each episode.",
        *map(counts, results),
        "With few episodes, nearby steps were fitted too, each with a mean of its own.",
        f"The doses were {doses} units, where a unit is a round number near the signal's standard "
        "deviation or, for a signal with few values, half the distance between two of them.",
        "Where the signal could be read linearly, a push was shortened to keep it in its range.",
        f"The slope is the change in behaviour for each unit of the signal, between the doses of "
        f"±{TEST_DOSE}, and its 95% interval includes the error of the direction, from {REFITS} "
        "refits by the wild bootstrap.",
        f"The controls were {CONTROLS} directions fitted in the same way, with the signal shuffled "
        "between episodes.",
        "An effect was shown only if the interval excluded 0, no control moved any measure of "
        "behaviour as much, and one standard deviation of the signal moved the behaviour by at "
        f"least {LEAST_EFFECT:g} of its own.",
        results[0].reach.note,
    ]


def _rebuild(run: AnyRun, result: Rebuilding) -> list[str]:
    if not result.scores:
        return ["We tried to rebuild the carried state from true signals.", _ENDED_EARLY]
    return [
        f"We overwrote the carried state {result.worth.when.words} with a linear function of some "
        "true signals, and played the task.",
        f"The function was fitted, and a set of up to {LARGEST_SET} signals was chosen, on at most "
        f"{result.fitted_on:,} episodes, and the set was scored on {len(result.starts):,} others.",
        "Each network had its own set." if result.was_searched else "",
        "The score is the share of the return due to memory that is recovered, which is 0 with "
        "another episode's state and 1 with the unaltered state.",
        "Its 95% interval is Fieller's, with a lower end that allows for one more failed episode.",
        f"A set was shown to be enough only if that end exceeded {ENOUGH_SHARE:g}, it did better "
        "than both controls (a clock alone, and a constant), each of its signals was decoded from "
        f"the real state with a cross-validated R² of at least {LEAST_R2:g}, and its share was not "
        f"above {MOST_SHARE:g} with an interval above 1.",
    ]


def _pruning(run: AnyRun, curve: Pruning) -> list[str]:
    if curve.why_not:
        return ["We tried to find how few neurons suffice.", _ENDED_EARLY]
    return [
        "We held more and more neurons at their mean activity, the cheapest first, in an order "
        f"that was chosen greedily on some episodes and scored on {curve.returns.shape[1]:,} "
        "others.",
        f"The neurons needed are the fewest that earned {ENOUGH:.0%} of the return between no "
        "neurons and all, which is an upper bound.",
        f"The control is the median of {RANDOM_ORDERS} random orders, each played on "
        f"{curve.random_episodes:,} of those episodes.",
        curve.reach.note,
    ]


def _dimension(run: AnyRun, result: Dimension) -> list[str]:
    if result.why_not:
        return ["We tried to count the dimensions that the memory needs.", _ENDED_EARLY]
    when = result.worth.when
    return [
        f"We kept only k principal components of the carried state {when.words}, set the others "
        f"to their means{' for that step' * when.is_every_step}, and played "
        f"{_episodes(run, len(result.worth.unaltered))}.",
        "The components were fitted on other episodes, where they were also ordered by their "
        "variance or by the return that is lost without each, whichever needed fewer.",
        f"The dimensions needed are the fewest that earned {ENOUGH:.0%} of the return between none "
        "and all, which is an upper bound.",
        "Their range holds the numbers that Fieller's 95% intervals of that share cannot rule out.",
        f"The control kept a random subspace of as many dimensions, with {RANDOM_SUBSPACES} such "
        "subspaces shared among the episodes.",
    ]


def _fixed_points(run: AnyRun, result: SlowDynamics | fixed_points.FixedPoints) -> list[str]:
    search = result.fixed if isinstance(result, SlowDynamics) else result
    if search.why_not:
        return ["We tried to find the fixed points of the network's update.", _ENDED_EARLY]
    return [
        "After Sussillo and Barak, “Opening the Black Box”, we held the input at 0 and solved for "
        "states that the update leaves unchanged, by the Levenberg–Marquardt method.",
        f"We made {search.searches:,} searches, starting from visited states, from such states "
        "with noise, and from between any points that were found.",
        "A point is stable if the spectral radius of the update's Jacobian there is below "
        f"{1 - fixed_points.MARGIN:g}, unstable if it is above {1 + fixed_points.MARGIN:g}, and "
        "otherwise marginal.",
        "We also searched for slow points, by minimising the distance moved in one update, and "
        f"followed up to {slow_dynamics.RELEASED} visited states for {slow_dynamics.UPDATES} "
        "updates under the same input."
        if isinstance(result, SlowDynamics)
        else "",
    ]


def _swap(run: AnyRun, found: SwapMap) -> list[str]:
    if (design := found.design) is None:
        return ["We tried to swap states between episodes of different conditions.", _ENDED_EARLY]
    share = (
        "the share of choices that became the donor's, with Wilson's interval"
        if found.is_discrete
        else "the share of the gap to the donor's choice that was moved, with a jackknife interval"
    )
    parts = _quoted([part.label for part in found.parts if not part.is_block])
    if blocks := sum(part.is_block for part in found.parts):
        parts += f", and for {blocks} single units or blocks of units"
    return [
        "In an interchange intervention (Geiger and others, “Causal Abstractions of Neural "
        f"Networks”), we sorted {len(design.starts):,} episodes by “{design.title}”, and gave "
        "episodes, once, the carried state of a donor from another group.",
        f"This was done for {parts}, at {len(found.steps)} of the steps in turn, and in both "
        "directions.",
        f"The choice was {design.choice}, and among pairs whose unaltered choices differed we "
        f"measured {share}.",
        f"A swap was shown to carry the condition only if that share exceeded {CHANCE:g}, and a "
        "donor of another group changed choices more than the control, a donor of the same group.",
        f"Both tests were at 95%, after Bonferroni's correction for {found.tests} swaps.",
    ]


def _added(method: Method) -> tuple[str, list[str]]:
    """Describe another package's method by what it says of itself, and leave the rest open."""
    rest = to_do("describe how this method works, and when its verdict is “shown”")
    if not isinstance(method, SimpleMethod):
        return method.name, [f"We applied the method “{method.name}”.", rest]
    added = method.analysis
    given = "the saved episodes" if added.takes == "episodes" else "the network in its task"
    summary = " ".join((inspect.getdoc(added.function) or "").partition("\n\n")[0].split())
    return added.title, [
        f"We applied the method “{added.name}”, from {added.function.__module__}, to {given}.",
        *([f"Its documentation says: “{summary}”"] if summary else []),
        *([f"Its control is “{added.control}”."] if added.control else []),
        rest,
    ]


_PROCEDURES: dict[str, tuple[str, Callable[..., list[str]]]] = {
    "memory": ("Memory test", _memory),
    "neurons": ("Single neurons", _clamps),
    "probes": ("Probes", _probes),
    "steering": ("Steering", _steering),
    "rebuild": ("Rebuilding the state", _rebuild),
    "pruning": ("Pruning", _pruning),
    "dimension": ("Dimensions of the memory", _dimension),
    "fixed_points": ("Fixed points", _fixed_points),
    "swap": ("Swaps", _swap),
}
