"""The part of a `Runner` with which one network watches the episodes of another."""

from workbench.core.episodes import MOST_STEPS, Episodes
from workbench.core.errors import Unanswerable
from workbench.core.starts import Starts
from workbench.core.watching import Shown, TaskDescription, Watcher

_CANNOT_WATCH = "This study's runner cannot share its episodes with another network."


class WatchingSupport:
    """Shares episodes between networks, for similarity and transplants, or says that it cannot."""

    def show(self, starts: Starts, most_steps: int = MOST_STEPS) -> Shown:
        """Play these starts once, and return the inputs of their first steps for `watch`."""
        raise Unanswerable(_CANNOT_WATCH)

    def watch(self, shown: Shown) -> Episodes:
        """Return this network's `hidden` and `carried` state along another runner's episodes.

        No environment is played. A row's `carried` is what goes into the next step.

        Example:
            >>> from workbench import open_run
            >>> player = open_run("capture").runner()
            >>> shown = player.show(player.lab_starts[:5])
            >>> len(open_run("capture-paper").runner().watch(shown))
            5
        """
        return self.watcher().watch(shown)

    def watcher(self) -> Watcher:
        """Return a new watcher, which a follower can show another's episodes as they unfold."""
        raise Unanswerable(_CANNOT_WATCH)

    def show_itself(self, starts: Starts) -> tuple[Shown, Watcher]:
        """Return these episodes and a watcher for them alone, which may take them ready encoded."""
        return self.show(starts), self.watcher()

    def describe_task(self) -> TaskDescription:
        """Return the task's spaces and settings, for `compare_tasks`. It may run a user's code."""
        raise Unanswerable(_CANNOT_WATCH)
