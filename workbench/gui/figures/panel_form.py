"""The export dialog's fields for one panel."""

import re
from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QMenu,
    QWidget,
)

from workbench.core.errors import WorkbenchError
from workbench.export.edits import LONGEST_WORDS, Maths, Tick, as_typed
from workbench.export.recipe import MOST_FRAMES, MOST_TICKS, NARROWEST, WIDEST
from workbench.export.strips import EVENLY, EVENTS, moments_in
from workbench.gui.figures.draft import RecipeDraft
from workbench.gui.figures.fields import (
    LabelField,
    in_a_row,
    number_field,
    number_in,
    number_text,
    small_button,
)
from workbench.gui.widgets import plain_label

_LABELS = {"title": "Title", "x_label": "x label", "y_label": "y label"}
# A comma begins another tick only if a number follows, so that a tick's text may hold one.
_TICK_SEPARATOR = re.compile(r"[,;](?=\s*(?:[-−+.\d]|$))")


class PanelForm(QWidget):
    """The form for a panel's title and axes, its filmstrip, and its other words."""

    def __init__(self, draft: RecipeDraft) -> None:
        super().__init__()
        self._draft = draft
        self.labels = {name: LabelField(text) for name, text in _LABELS.items()}
        self.ranges = {
            axis: (number_field(f"{axis} from"), number_field(f"{axis} to")) for axis in "xy"
        }
        self.logs = {axis: QCheckBox("log") for axis in "xy"}
        self.ticks = {axis: LabelField(f"{axis} ticks") for axis in "xy"}
        self.width_share = QDoubleSpinBox(
            minimum=NARROWEST, maximum=WIDEST, singleStep=0.1, decimals=2
        )
        self.width_share.setToolTip("Relative to the other panels in its row")
        self.legend = QCheckBox("Legend")
        self.selection_marks = QCheckBox("Mark the selected episode or point")
        self.strip = QLineEdit(
            maxLength=LONGEST_WORDS, placeholderText="steps or events: 0, 5, end"
        )
        self.strip.setAccessibleName("Filmstrip")
        self.add_step = small_button("▾", "Add an event to the filmstrip")
        self.events = QMenu(self)
        self.words: dict[str, LabelField] = {}
        self._words_heading = plain_label("Rename, or type a space to remove:", muted=True)

        self._form = form = QFormLayout(self)
        form.addRow(_LABELS["title"], self.labels["title"])
        for axis in "xy":
            low, high = self.ranges[axis]
            form.addRow(_LABELS[f"{axis}_label"], self.labels[f"{axis}_label"])
            form.addRow(f"{axis} range", in_a_row(low, "to", high, self.logs[axis]))
            form.addRow(f"{axis} ticks", self.ticks[axis])
            self.ticks[axis].show_default("such as 0, 5 = half, 10")
            self.ticks[axis].insert.hide()
            self.ticks[axis].edited.connect(
                partial(draft.attempt, f"{axis} ticks", partial(self._set_ticks, axis))
            )
            self.logs[axis].setAccessibleName(f"{axis} is logarithmic")
            self.logs[axis].clicked.connect(
                lambda is_on, axis=axis: draft.change_panel(**{f"{axis}_log": is_on})
            )
            for field in (low, high):
                field.textEdited.connect(
                    lambda _, axis=axis: draft.attempt(axis, partial(self._set_range, axis))
                )
        self._strip_row = in_a_row(self.strip, self.add_step)
        form.addRow("Filmstrip", self._strip_row)
        form.addRow("Width", self.width_share)
        form.addRow("", self.legend)
        form.addRow("", self.selection_marks)
        form.addRow(self._words_heading)
        form.setRowVisible(self.width_share, len(draft.recipe.panels) > 1)

        for name, label in self.labels.items():
            label.edited.connect(partial(self._set_label, name))
        self.width_share.valueChanged.connect(lambda share: draft.change_panel(width=share))
        self.legend.clicked.connect(lambda is_on: draft.change_panel(legend=is_on))
        self.selection_marks.clicked.connect(lambda on: draft.change_panel(selection_marks=on))
        self.strip.textEdited.connect(lambda _: draft.attempt("strip", self._set_strip))
        self.add_step.clicked.connect(self._offer_events)
        draft.turned.connect(self._show_panel)
        draft.previewed.connect(self._show_defaults)
        self._show_panel()

    def _show_panel(self) -> None:
        if self._draft.problems:  # the user is still mending this panel's fields
            return
        panel = self._draft.panel
        self.labels["title"].show_label(panel.title or None)
        for axis in "xy":
            self.labels[f"{axis}_label"].show_label(getattr(panel, f"{axis}_label"))
            ends = getattr(panel, f"{axis}_range") or (None, None)
            for field, value in zip(self.ranges[axis], ends, strict=True):
                field.setText(number_text(value))
            self.logs[axis].setChecked(getattr(panel, f"{axis}_log"))
            self.ticks[axis].show_label(_ticks_as_typed(getattr(panel, f"{axis}_ticks")))
        with QSignalBlocker(self.width_share):
            self.width_share.setValue(panel.width)
        self.legend.setChecked(panel.legend)
        self.selection_marks.setChecked(panel.selection_marks)
        self.strip.setText(", ".join(map(str, panel.strip)))
        for word in self.words.values():
            self._form.removeRow(word)
        self.words = {}
        self._show_defaults()

    def _show_defaults(self) -> None:
        facts = self._draft.facts
        self._form.setRowVisible(
            self._strip_row, bool(self._draft.panel.strip or (facts and facts.steps))
        )
        self._form.setRowVisible(self.selection_marks, bool(facts and facts.has_selection_marks))
        for axis, shown in (("x", facts.x), ("y", facts.y)) if facts else ():
            self.labels[f"{axis}_label"].show_default(shown.label)
            for field, limit in zip(self.ranges[axis], shown.limits, strict=True):
                field.setPlaceholderText(f"{limit:.4g}")
        for english, said in facts.words.items() if facts else ():
            if english not in self.words:
                self.words[english] = word = LabelField(english)
                word.show_label(self._draft.panel.renamed.get(english))
                word.edited.connect(self._rename)
                self._form.addRow(word)
            self.words[english].show_default(said)
        self._form.setRowVisible(self._words_heading, bool(self.words))

    def _set_label(self, name: str) -> None:
        label = self.labels[name].label()
        self._draft.change_panel(**{name: label or "" if name == "title" else label})

    def _rename(self) -> None:
        labels = {english: field.label() for english, field in self.words.items()}
        self._draft.change_panel(
            renamed={english: new for english, new in labels.items() if new is not None}
        )

    def _set_range(self, axis: str) -> None:
        low, high = (number_in(field.text()) for field in self.ranges[axis])
        limits = None
        if (low, high) != (None, None) and (facts := self._draft.facts):
            shown = getattr(facts, axis).limits
            low, high = shown[0] if low is None else low, shown[1] if high is None else high
        if low is not None and high is not None:
            if not low < high:
                raise WorkbenchError(
                    f"The {axis} range must go from a lower number to a higher one"
                )
            limits = float(low), float(high)
        self._draft.change_panel(**{f"{axis}_range": limits})

    def _set_ticks(self, axis: str) -> None:
        field = self.ticks[axis]
        ticks: list[Tick] = []
        for part in _TICK_SEPARATOR.split(field.line.text()):
            place, has_text, text = (piece.strip() for piece in part.partition("="))
            if (position := number_in(place)) is not None:
                label = Maths(maths=text) if field.maths.isChecked() else text
                ticks.append((position, label) if has_text else position)
        if len(ticks) > MOST_TICKS:
            raise WorkbenchError(f"An axis has at most {MOST_TICKS} ticks")
        self._draft.change_panel(**{f"{axis}_ticks": tuple(ticks)})

    def _set_strip(self) -> None:
        if len(moments := moments_in(self.strip.text())) > MOST_FRAMES:
            raise WorkbenchError(f"A filmstrip has at most {MOST_FRAMES} steps")
        self._draft.change_panel(strip=moments)

    def _offer_events(self) -> None:
        facts = self._draft.facts
        offers = {"Six even steps": EVENLY, "Every event": EVENTS, "start": "start"}
        offers |= {name: name for name in (*(facts.events if facts else ()), "end")}
        self.events.clear()
        for title, moment in offers.items():
            self.events.addAction(title.replace("&", "&&"), partial(self._add_to_strip, moment))
        self.events.popup(self.add_step.mapToGlobal(self.add_step.rect().bottomLeft()))

    def _add_to_strip(self, moment: str) -> None:
        self.strip.setText(", ".join(map(str, (*moments_in(self.strip.text()), moment))))
        self._draft.attempt("strip", self._set_strip)


def _ticks_as_typed(ticks: tuple[Tick, ...]) -> str | Maths | None:
    parts = []
    has_maths = False
    for tick in ticks:
        if isinstance(tick, tuple):
            position, label = tick
            has_maths |= isinstance(label, Maths)
            parts.append(f"{number_text(position)} = {as_typed(label)}")
        else:
            parts.append(number_text(tick))
    text = ", ".join(parts)[:LONGEST_WORDS]
    return Maths(maths=text) if has_maths else text or None
