"""Writing a report from the window, and showing its draft of the methods."""

from functools import partial
from html import escape
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTextBrowser, QVBoxLayout, QWidget

from workbench.compute.reporting import Reporter
from workbench.compute.sharing import with_workers
from workbench.core.files import readable
from workbench.export.reports import findings_page
from workbench.export.reports.subject import Subject
from workbench.export.reports.writing import write_report
from workbench.export.writing import Refused, Replace
from workbench.gui import dialogs
from workbench.gui.desktop import open_on_desktop
from workbench.gui.figures.consent import ask_to_replace
from workbench.gui.job_runner import JobRunner
from workbench.gui.widgets import plain_label
from workbench.runs.trust import HOW_TO_TRUST
from workbench.studies.registry import study_named

_CLICKS_TO_TRUST = (
    "click “Show the code…” on Findings and then “Trust and run”, and write the report again"
)


def ask_for_report(
    subject: Subject, name: str, look: tuple[str, str], jobs: JobRunner, owner: QWidget
) -> None:
    """Ask where a report's folder is to go, write it in the worker, and then show the methods.

    Args:
        subject: What to report on.
        name: Of the new folder.
        look: The figures' style and language.
        jobs: Runs the work in a worker process.
        owner: The parent of the dialogs.
    """

    def start(folder: Path, may_replace: Replace) -> None:
        with dialogs.report_errors(owner):
            reporter = Reporter()
            work = partial(_write, subject, folder, *look, reporter, may_replace)
            then = partial(ended, folder)
            jobs.wait_for("Writing the report", work, then, owner, reporter.latest, reporter.close)

    def ended(folder: Path, outcome: dict[str, Any] | Refused) -> None:
        if isinstance(outcome, Refused):
            ask_to_replace(owner, outcome, partial(start, folder))
        else:
            ReportDialog(outcome, owner).open()

    def chosen(parent: Path) -> None:
        start(parent / name, Replace.NOTHING)

    dialogs.ask_for_folder(owner, f"Make the folder {name} inside", "export_folder", chosen)


def _write(subject: Subject, *arguments: Any) -> dict[str, Any] | Refused:
    for run in subject.runs:  # a study comes to a worker without the views that all studies share
        run.study = study_named(run.study.name)
    try:
        with with_workers():  # a worker would otherwise work alone
            return write_report(subject, *arguments)
    except Refused as refusal:
        return refusal


class ReportDialog(QDialog):
    """Says where a report is and what it lacks, and shows its methods, ready to be copied."""

    def __init__(self, written: dict[str, Any], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Report")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(760, 560)
        page = Path(written["report"])
        self.news = plain_label(
            f"The report, its figures and its table are in {readable(str(page.parent))}", wrap=True
        )
        self.news.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        not_done = (text.replace(HOW_TO_TRUST, _CLICKS_TO_TRUST) for text in written["not_done"])
        lacking = "".join(f"<li>{escape(text)}</li>" for text in not_done)
        paragraphs = written["methods_text"].items()
        self.text = QTextBrowser(openLinks=False)
        self.text.setHtml(
            (lacking and f"<h3>What was not done</h3><ul>{lacking}</ul>")
            + "<h3>A draft of the methods</h3>"
            + "".join(findings_page.methods(written["methods_text"]))
        )
        self._methods = "\n\n".join(f"{name}. {text}" for name, text in paragraphs)

        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        self.open_page, self.show_folder, self.copy = (
            buttons.addButton(label, QDialogButtonBox.ButtonRole.ActionRole)
            for label in ("Open the report", "Show its folder", "Copy the methods")
        )
        self.open_page.clicked.connect(lambda: open_on_desktop(self, page))
        self.show_folder.clicked.connect(lambda: open_on_desktop(self, page.parent))
        self.copy.clicked.connect(self._copy)
        self.open_page.setDefault(True)
        layout = QVBoxLayout(self)
        for widget in (self.news, self.text, buttons):
            layout.addWidget(widget)

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self._methods)
        self.copy.setText("Copied")
