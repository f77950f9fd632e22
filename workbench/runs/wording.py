"""The part of a study that supplies its own words for labels, notes and findings."""

from collections.abc import Mapping, Sequence

from workbench.core import interventions
from workbench.core.episodes import neuron_names
from workbench.core.interventions import Force, Intervention, Patch
from workbench.core.messages import Message, Verbatim, caution, translatable
from workbench.core.progress import format_count
from workbench.plots.selection import Selection
from workbench.runs.parts import StudyPart

TO_DO = "TO DO"


def to_do(instruction: str) -> str:
    """Return a marked gap in a draft of the methods, for what only the author knows."""
    return f"({TO_DO}: {instruction}.)"


def listed(names: Sequence[str]) -> str:
    """Join some names as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


class Wording(StudyPart):
    """Words the things of a run as its field would, such as "track" for a seed.

    Attributes:
        activity_label: The label of the heat map's colour bar.
        seed_name: What users call the number that fixes an episode.
        parts_in: What `Browser.first_differing_step` compares, in the plural.
        replay_note: A sentence on how the runner plays the selected episode again.
        forget_note: A sentence on what `Forget` resets, if that is not the whole state.
        probes_note: For a draft of the methods, sentences in place of the note of `ProbeData`.
    """

    activity_label = "Activity"
    seed_name = "seed"
    parts_in = "actions"
    replay_note = "The start of the episode on show, played again."
    forget_note = ""
    probes_note = ""

    def methods_draft(self) -> Mapping[str, Sequence[str]]:
        """Return a report's paragraphs on the task, the network and the training, by heading.

        Each is a list of sentences. Of a sweep's later arms, only the sentences that differ from
        the first arm's are printed, so put whatever is optional into a sentence that all have.
        """
        gap = to_do("describe the task, the network and the training")
        return {"Task and training": [f"The study was “{self.run.study.name}”.", gap]}

    def methods_in_brief(self) -> str:
        """Return one sentence on the task, the network and the training, for a main text."""
        return to_do("name the task, the network and how it was trained")

    def checkpoint_name(self, checkpoint: int) -> str:
        """Name a checkpoint, as in "after 5,000 steps"."""
        if not checkpoint:
            return "untrained"
        count, unit = format_count(checkpoint, self.run.study.unit).split(" ", 1)
        return Message("after {count} {unit}", count=count, unit=translatable(unit))

    def checkpoint_unit(self) -> str:
        """Say what the numbers of this run's checkpoints count, in the plural."""
        return str(self.run.study.unit)

    def lab_episodes_name(self, count: int, each_condition: bool) -> str:
        """Name `count` held-out episodes, which were played in each condition or in the lab's."""
        return Message("{count:,} held-out episodes", count=count)

    def donor_name(self, donor: float | None) -> str:
        """Name the episode from which a patch copies."""
        return Message("the next seed") if donor is None else Message("seed {seed:.0f}", seed=donor)

    def intervention_name(self, intervention: Intervention) -> str:
        """Describe an intervention, with this run's names for its neurons and its actions."""
        donor = intervention.donor if isinstance(intervention, Patch) else None
        neurons = neuron_names(self.run.lab_setup.units())
        actions = self.run.browser.discrete_actions() if isinstance(intervention, Force) else ()
        return interventions.describe_intervention(
            intervention, neurons, self.donor_name(donor), actions
        )

    def alteration(self, selection: Selection) -> str:
        """Say how the selection departs from what was saved, or return "" if it does not."""
        if selection.intervention is None:
            return ""
        is_played = self.run.browser.replays_episode or selection.seed is not None
        words = "What if: {change}." if is_played else "Under What if: {change}."
        return Message(words, change=self.intervention_name(selection.intervention))

    def task_note(self, selection: Selection) -> str:
        """Say on which changed task the selected episode is played, or return "" if on none."""
        changes = ", ".join(f"{name} = {value}" for name, value in selection.task_changes)
        words = "This episode is on a changed task: {changes}."
        return changes and Message(words, changes=Verbatim(changes))

    def episode_note(self, selection: Selection) -> str:
        """Say whether the selected episode's hidden state shows the selection's intervention."""
        if self.run.browser.replays_episode or selection.seed is not None:
            return self.alteration(selection)
        return caution("The saved episode, unaltered.") if selection.intervention else ""

    def simulator_note(self, selection: Selection) -> str:
        """Say so if the selected episode is played in another simulator than the lab's."""
        return ""

    def runner_note(self, checkpoint: int) -> str:
        """Return the sentences that must go with any number for which the task was played again."""
        return ""
