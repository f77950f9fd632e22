"""Running an export from the window, which asks before it replaces anything."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from workbench.export.writing import Refused, Replace
from workbench.gui import dialogs
from workbench.gui.job_runner import JobRunner

Work = Callable[[Replace], object]


def export_with_consent(
    jobs: JobRunner, owner: QWidget, title: str, work: Work, done: Callable[[], object]
) -> None:
    """Run `work` in the worker. If it would replace files, ask, and then run it again.

    Args:
        jobs: Runs the export in a worker process.
        owner: The parent of the dialogs.
        title: What the progress dialog says.
        work: A picklable export, which takes what it may replace.
        done: Called once the files are written.
    """

    def start(may_replace: Replace) -> None:
        jobs.wait_for(title, partial(_refusal_of, work, may_replace), ended, owner)

    def ended(refusal: Refused | None) -> None:
        if refusal is None:
            done()
        else:
            ask_to_replace(owner, refusal, start)

    start(Replace.NOTHING)


def ask_to_replace(owner: QWidget, refusal: Refused, start: Work) -> None:
    """Ask whether a refused export may replace the files, and if so `start` it again."""
    question = dialogs.replace_question(refusal.replaced)
    if refusal.losses:
        question += f"\n\n{refusal.reasons}."
    consent = Replace.ANYTHING if refusal.losses else Replace.REPRODUCIBLE
    dialogs.ask(owner, question, {"Replace": partial(start, consent)})


def _refusal_of(work: Work, may_replace: Replace) -> Refused | None:
    try:
        work(may_replace)
    except Refused as refusal:
        return refusal
    return None
