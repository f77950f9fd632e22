"""Where and when a condition is held: part of the state comes from an episode of another group.

It is an interchange intervention, after Geiger and others, *Causal Abstractions of Neural
Networks*.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from workbench.analysis.recovery import WORTH_PERCENT, worth_stage
from workbench.analysis.swap_design import (
    Part,
    SwapDesign,
    SwapRequest,
    design_swap,
    swapped_parts,
)
from workbench.analysis.swap_pairs import (
    FEWEST_PAIRS,
    OTHER_GROUP,
    SAME_GROUP,
    SwapScore,
    draw_fours,
    followed_parts,
    score_swap,
)
from workbench.compute.jobs import Advance, Job, Steps, analysis
from workbench.core.edits import StateMap
from workbench.core.errors import Unanswerable
from workbench.core.memory_moment import EVERY_STEP, When
from workbench.core.messages import Message
from workbench.core.policy_trials import OTHER_MEMORY
from workbench.core.runner import Runner
from workbench.core.swap import Swap
from workbench.core.verdicts import CANNOT_TELL, NOT_SHOWN, SHOWN, Verdict
from workbench.runs.study import AnyRun

Place = tuple[int, int]  # a row and a column of the map

_AT_ONCE = 2000  # episodes in one rollout, which several cells then share


class Cell(NamedTuple):
    """One swap's score, with a typical episode and its donor as indices into the design's."""

    score: SwapScore
    example: tuple[int, int] | None = None


@dataclass(frozen=True, eq=False)
class SwapMap:
    """Each part of the state, swapped at each step.

    Attributes:
        design: None if nothing could be swapped.
        parts: The rows. The columns are the design's `steps`.
        cells: Those that have been played so far.
        is_discrete: Whether a choice is a category, and not a number.
        why_not: Why nothing can be shown, whatever the cells say, or "".
        fallback: The verdict if there is such a reason.
    """

    design: SwapDesign | None = None
    parts: Sequence[Part] = ()
    cells: Mapping[Place, Cell] = field(default_factory=dict)
    is_discrete: bool = True
    why_not: str = ""
    fallback: Verdict = CANNOT_TELL

    @property
    def steps(self) -> Sequence[int]:
        """The columns' steps, counted from the design's event."""
        return self.design.steps if self.design else ()

    @property
    def tests(self) -> int:
        """The number of cells, for which every interval and verdict is corrected."""
        return len(self.parts) * len(self.steps)

    def score(self, row: int, column: int) -> SwapScore:
        """Return a cell's score, which is blank if it has not been played."""
        return self.cells.get((row, column), Cell(SwapScore())).score

    def verdict_at(self, row: int, column: int) -> Verdict:
        """Return a cell's verdict."""
        return self.fallback if self.why_not else self.score(row, column).verdict

    @property
    def followed(self) -> np.ndarray:
        """The share that follows the donor [part, step], with NaN where it is not known."""
        shares = np.full((len(self.parts), len(self.steps)), np.nan)
        for place, cell in self.cells.items():
            shares[place] = cell.score.followed.value
        return shares

    @property
    def is_shown(self) -> np.ndarray:
        """Whether each cell [part, step] is shown to hold the condition."""
        shown = np.zeros(self.followed.shape, bool)
        for place in self.cells:
            shown[place] = self.verdict_at(*place) == SHOWN
        return shown

    @property
    def verdict(self) -> Verdict:
        """Shown if any cell is."""
        if self.why_not:
            return self.fallback
        return SHOWN if self.is_shown.any() else NOT_SHOWN

    @property
    def usual_column(self) -> int:
        """The column that is compared over seeds."""
        usual = self.design.usual_step if self.design else None
        return len(self.steps) // 2 if usual is None else self.steps.index(usual)

    def example(self, row: int, column: int) -> tuple[int, Swap] | None:
        """Return the key of a cell's typical episode and the swap that it had, if it can open."""
        design, cell = self.design, self.cells.get((row, column))
        if not design or not cell or not cell.example or not len(design.keys):
            return None
        (episode, donor), part = cell.example, self.parts[row]
        step, donor_step = (design.event_steps[[episode, donor]] + self.steps[column]).tolist()
        start = tuple(np.atleast_1d(design.starts[donor].tolist()).tolist())
        swap = Swap(part.variables, str(part.label), step, start, donor_step)
        return int(design.keys[episode]), swap


def swap_job(run: AnyRun, checkpoint: int | None, request: SwapRequest) -> Job[SwapMap]:
    """Make the background job that plays a map of swaps, row by row."""
    run.lab_setup.require_runner(run.resolve(checkpoint))
    return analysis("Swapping states", _swap, run, checkpoint, request)


def _swap(run: AnyRun, checkpoint: int, request: SwapRequest) -> Steps[SwapMap]:
    runner = run.runner(checkpoint)
    if runner.reach.has_other_memory:
        return SwapMap(why_not=OTHER_MEMORY)
    try:
        parts = swapped_parts(runner.carried_units, request)
        design = design_swap(run, checkpoint, request)
        player = _Player(runner, design)
        worth = yield from worth_stage(run, checkpoint, When(EVERY_STEP))
        found = SwapMap(design, parts, {}, player.is_discrete, worth.why_not, worth.verdict)
        for row, part in enumerate(parts):
            for columns in player.batches:
                played = player.cells(part, columns, found.tests)
                cells = {(row, column): cell for column, cell in played.items()}
                found = replace(found, cells={**found.cells, **cells})
                yield Advance.within(
                    WORTH_PERCENT, 100, len(found.cells), found.tests, partial(replace, found)
                )
    except Unanswerable as error:
        return SwapMap(why_not=error.args[0])
    if np.isnan(found.followed).all() and not found.why_not:
        words = (
            "Fewer than {fewest} pairs of episodes from different groups reach the swap and then "
            "differ in {choice}, so there is no choice to follow."
        )
        why_not = Message(words, fewest=FEWEST_PAIRS, choice=design.choice)
        return replace(found, why_not=why_not, fallback=CANNOT_TELL)
    return found


class _Player:
    """Plays the cells of a map. Each column has its own fours, of the episodes that reach it."""

    def __init__(self, runner: Runner, design: SwapDesign) -> None:
        self._runner, self._design = runner, design
        self._own = design.choices(runner, np.arange(len(design.starts)))
        is_timed = design.choice_steps is None and bool(runner.timed_choice)
        self.is_discrete = not is_timed and runner.has_discrete_actions
        carried = runner.carried_states(design.starts)
        self._fours, self._states = [], []  # each [four, 4] and [four, 4, variable]
        for offset in design.steps:
            steps = design.event_steps + offset
            takes_part = (steps > 0) & (steps <= design.deadlines) & ~np.isnan(self._own[:, 0])
            fours = draw_fours(np.where(takes_part, design.groups, -1))
            self._fours.append(fours)
            self._states.append(carried[fours, steps[fours]])
        columns = [column for column, fours in enumerate(self._fours) if len(fours)]
        size = max(_AT_ONCE // len(design.starts), 1)
        self.batches = [columns[first : first + size] for first in range(0, len(columns), size)]

    def cells(self, part: Part, columns: Sequence[int], tests: int) -> dict[int, Cell]:
        """Score a part in some columns. A block that does not beat chance needs no control."""
        swapped = self._choices(part, columns, OTHER_GROUP)

        def score(column: int, control: np.ndarray | None) -> SwapScore:
            own = self._own[self._fours[column]]
            return score_swap(own, swapped[column], control, self.is_discrete, tests)

        wanted = [at for at in columns if not part.is_block or score(at, None).beats_chance]
        controls = self._choices(part, wanted, SAME_GROUP) if wanted else {}
        return {
            at: Cell(score(at, controls.get(at)), self._example(at, swapped[at])) for at in columns
        }

    def _choices(
        self, part: Part, columns: Sequence[int], donors: Sequence[int]
    ) -> dict[int, np.ndarray]:
        """Play some columns in one rollout, and return each one's choices [four, 4, number].

        An episode is unaltered up to its swap, so the swapped state is known beforehand.
        """
        design, counts = self._design, [len(self._fours[column]) for column in columns]
        episodes = np.concatenate([self._fours[column] for column in columns]).ravel()
        states = np.concatenate([self._states[column] for column in columns])
        states[:, :, part.variables] = states[:, donors][:, :, part.variables]
        offsets = np.repeat([design.steps[column] for column in columns], 4 * np.array(counts))
        edit = StateMap(
            offset=states.reshape(len(episodes), -1), only_at=design.event_steps[episodes] + offsets
        )
        edits = self._runner.edits_for(design.starts[episodes], edit)
        choices = design.choices(self._runner, episodes, edits).reshape(sum(counts), 4, -1)
        return dict(zip(columns, np.split(choices, np.cumsum(counts)[:-1]), strict=True))

    def _example(self, column: int, swapped: np.ndarray) -> tuple[int, int] | None:
        """Among the pairs with the wider gaps, pick the episode that is nearest to the share."""
        fours = self._fours[column]
        moved, gaps = followed_parts(self._own[fours], swapped, self.is_discrete)
        if not gaps.any():
            return None
        is_wide = gaps >= np.median(gaps[gaps > 0])
        misses = np.abs(moved[is_wide] / gaps[is_wide] - moved.sum() / gaps.sum())
        nearest = misses.argmin()
        return int(fours[is_wide][nearest]), int(fours[:, OTHER_GROUP][is_wide][nearest])
