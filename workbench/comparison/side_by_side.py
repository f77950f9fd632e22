"""One start, played by two networks or with and without an intervention."""

from dataclasses import dataclass, replace

from workbench.analysis.alignment import ALIGN, with_step_ticks
from workbench.core.episodes import Episodes
from workbench.core.errors import WorkbenchError
from workbench.core.interventions import Intervention
from workbench.core.messages import (
    Message,
    caution,
    cautions_in,
    joined,
    sentences,
    translatable,
)
from workbench.plots.pairs import pair_plots
from workbench.plots.plot import Line, Plot, Table
from workbench.plots.selection import Selection
from workbench.plots.view import View, run_names
from workbench.runs.study import AnyRun


@dataclass(frozen=True)
class Side:
    """One side of a pair: a run and its selection."""

    run: AnyRun
    selection: Selection

    @property
    def episode(self) -> Episodes:
        return self.run.study.episode(self.run, self.selection)

    def draw(self, view: View) -> Plot | Table:
        """Draw a view of this run. A view of an episode says if it is not what the run scored."""
        drawn = view.draw([self.run], self.selection)
        differs = self.run.browser.other_ending(self.selection) if view.beside else ""
        if self.selection.task_changes and not view.varies_task:
            differs = caution(self._task_shown(view, drawn))
        return replace(drawn, note=sentences(differs, drawn.note)) if differs else drawn

    def _task_shown(self, view: View, drawn: Plot | Table) -> str:
        """Say whether a view shows the changed task. Only those of the selected episode do."""
        if self.selection.seed is None and not self.run.browser.replays_episode:
            raise WorkbenchError(
                "An episode on a changed task needs a seed, from which it is played"
            )
        shows_episode = isinstance(drawn, Plot) and (
            drawn.steps
            or view.beside
            or view.shows_episode
            or any(knob.of_scenario for knob in view.knobs)
        )
        return (
            self.run.wording.task_note(self.selection)
            if shows_episode
            else "On the unchanged task."
        )


@dataclass(frozen=True)
class Pair:
    """Two episodes from the same start: A, which is on show, and B beside it."""

    a: Side
    b: Side

    @classmethod
    def of(
        cls, shown: Side, run: AnyRun, checkpoint: int | None, intervention: Intervention | None
    ) -> "Pair":
        """Put a checkpoint of `run` beside what is on show. Each side plays its intervention."""
        study = run.study
        if study.name != shown.run.study.name:
            raise WorkbenchError(
                f"{run.full_name} and {shown.run.full_name} are of different studies, "
                "and share no start"
            )
        if len({run.scoring.environment(), shown.run.scoring.environment()} - {""}) > 1:
            raise WorkbenchError(
                f"{run.full_name} and {shown.run.full_name} are of different environments, "
                "and share no start"
            )
        own = replace(
            shown.selection, checkpoint=run.resolve(checkpoint), intervention=intervention
        )
        if shown.run.path != run.path:  # a neuron's number means nothing in another network
            own = own.with_neuron(0)
        beside = run.browser.same_start(own, shown.run, shown.selection)
        sides = [
            shown,
            Side(run, run.browser.on_changed_task(beside, shown.selection.task_changes)),
        ]
        if intervention or shown.selection.intervention:
            # Both are played now. A saved episode might part from the other by rounding alone.
            sides = [
                Side(side.run, side.run.browser.to_be_played(side.selection)) for side in sides
            ]
        return cls(*sides)

    @property
    def names(self) -> tuple[str, str]:
        """A name for each side, made of only what sets it apart from the other."""
        sides = self.a, self.b
        runs: list[str] = [*run_names([side.run for side in sides])]
        checkpoints = [
            side.run.wording.checkpoint_name(side.run.resolve(side.selection.checkpoint))
            for side in sides
        ]
        changes = [
            side.run.wording.intervention_name(change)
            if (change := side.selection.intervention)
            else "unaltered"
            for side in sides
        ]
        parts = [
            words
            for words in (runs, checkpoints, changes)
            if words[0] != words[1] or (words is changes and self.a.selection.intervention)
        ] or [runs]
        a, b = (joined(", ", *words) for words in zip(*parts, strict=True))
        return a, b

    @property
    def parting(self) -> int | None:
        """The step at which the two episodes part, if they do."""
        return self.a.run.browser.first_differing_step(self.a.episode, self.b.episode)

    @property
    def summary(self) -> str:
        """Sentences on what the two sides are, what they score, and where they part."""
        rewards = [side.episode.episodes.get("reward") for side in (self.a, self.b)]
        style = _score_format([float(own[0]) for own in rewards if own is not None])
        parts = []
        for letter, name, reward in zip("AB", self.names, rewards, strict=True):
            score = "" if reward is None else format(reward[0], style)
            words = "{letter}: {name}; it scores {score}." if score else "{letter}: {name}."
            parts.append(Message(words, letter=letter, name=name, score=score))
        if not all("action" in side.episode.steps for side in (self.a, self.b)):
            return sentences(*parts, self._simulator_note())  # nothing shows whether they part
        what = translatable(self.a.run.wording.parts_in)
        step = self.parting
        words = "Their {what} never part." if step is None else "Their {what} part at step {step}."
        return sentences(*parts, Message(words, what=what, step=step), self._simulator_note())

    def draw(self, view: View) -> Plot:
        """Draw a view of one episode with both sides in it."""
        a, b = (side.draw(view) for side in (self.a, self.b))
        assert isinstance(a, Plot) and isinstance(b, Plot)
        if (a.aligned_at is None) != (b.aligned_at is None):
            return self._draw_unaligned(view, "A" if a.aligned_at is None else "B")
        plot = pair_plots(a, b, self.names, apart=view.beside == "apart")
        if b.aligned_at is not None:
            event = translatable(self.b.selection.choice(ALIGN))
            in_b = Message("In B, “{event}” is at step {step}.", event=event, step=b.aligned_at)
            a = replace(a, note=sentences(a.note, in_b))
            plot = replace(plot, x=with_step_ticks(plot.x))
        marks = list(plot.marks)
        step, cursor = self.parting, plot.cursor
        if step is not None and cursor and cursor.sets == "step" and step < len(cursor.positions):
            at = [cursor.positions[step]] * 2
            if a.aligned_at == b.aligned_at:  # or else it is at another x in each
                marks.append(Line(at, plot.y.limits, "grey", "dotted", label="they part"))
        of_b = ""
        if cautions_in(b.note) != cautions_in(a.note) and cautions_in(b.note):
            of_b = Message("B: {name}", name=b.note)
        note = sentences(self._start(), self.summary, caution(self._task_note()), a.note, of_b)
        return replace(plot, marks=marks, note=note)

    def _draw_unaligned(self, view: View, lacking: str) -> Plot:
        """Draw both sides from their starts, since the side `lacking` has no event to align to."""
        a, b = (
            Side(side.run, side.selection.with_choices(**{ALIGN: ""})) for side in (self.a, self.b)
        )
        plot = Pair(a, b).draw(view)
        words = "{letter} has no event “{event}”, so both count their steps from the start."
        why = Message(words, letter=lacking, event=translatable(self.a.selection.choice(ALIGN)))
        return replace(plot, note=sentences(caution(why), plot.note))

    def _start(self) -> str:
        seeds = self.a.episode.episodes.get("seed")
        if seeds is None:
            return ""
        name = translatable(self.a.run.wording.seed_name)
        return Message("Both play {name} {seed}.", name=name, seed=seeds[0])

    def _simulator_note(self) -> str:
        if not (self.a.selection.intervention or self.b.selection.intervention):
            return ""
        return caution(self.a.run.wording.simulator_note(self.a.selection))

    def _task_note(self) -> str:
        a, b = (side.run.scoring.task() for side in (self.a, self.b))
        differing = [name for name in a if a[name] != b.get(name)]
        if not differing:
            return ""
        return Message("Their tasks differ in {settings}.", settings=", ".join(differing))


def _score_format(scores: list[float]) -> str:
    """Return one format for both scores, so that a small one has no more decimals than a large."""
    if not any(abs(score) >= 100 for score in scores):
        return "z.4g"
    return "z,.0f" if all(score.is_integer() for score in scores) else "z,.1f"
