"""Tables for papers: chosen rows and columns, arms as columns, and rounding."""

import csv
import io
import math
import re
from pathlib import Path

import numpy as np
import pytest

import workbench
from workbench.analysis.measure import Reading
from workbench.analysis.method import limits_about, row_notes_of
from workbench.comparison.tables import format_estimate
from workbench.core.errors import WorkbenchError
from workbench.core.messages import Message, Verbatim, joined, sentences
from workbench.core.older_documents import migrate
from workbench.core.statistics import Estimate
from workbench.export import rounding
from workbench.export.edits import TableLayout
from workbench.export.formats import table_file
from workbench.export.paper_table import for_paper, table_choices
from workbench.plots.plot import Column, Table, interval_columns
from workbench.plots.row_notes import note_on_rows

NAN = math.nan
SEEDS = Table(
    [
        Column("Arm", numeric=False, role="arm"),
        Column("Measure", numeric=False),
        Column("n"),
        *interval_columns("z.4g", "Mean", "Low", "High", "Control"),
        Column("Each seed", numeric=False, is_extra=True),
    ],
    [
        ("lstm", "Return", 3, 1.0, 1.0, 1.0, NAN, "1 1 1"),
        ("lstm", "Cost", 3, 0.70192, 0.6612, 0.7426, 0.003676, "0.7 0.69 0.72"),
        ("rnn", "Return", 3, 0.3123, -0.51, 1.1346, NAN, "0 0 1"),
        ("rnn", "Cost", 3, 0.2345, 0.0031, 0.4659, 0.001, "0.2 0.2 0.3"),
        ("rnn", "Fixed points", 3, 2.0, NAN, NAN, NAN, "2 2 2"),
    ],
    note="95% intervals.",
)


def printed(table=SEEDS, **layout):
    result = for_paper(table, TableLayout(**layout)).printed
    return [[column.title for column in result.columns], *result.texts()]


def as_csv(table=SEEDS, **layout):
    content = table_file(for_paper(table, TableLayout(**layout)), "csv")
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))


def test_a_number_is_rounded_to_its_interval_and_shares_its_cell():
    assert printed() == [
        ["Arm", "Measure", "n", "Mean", "Control"],
        ["lstm", "Return", "3", "1.0 [1.0, 1.0]", "–"],
        ["lstm", "Cost", "3", "0.70 [0.66, 0.74]", "0.00"],
        ["rnn", "Return", "3", "0.3 [-0.5, 1.1]", "–"],
        ["rnn", "Cost", "3", "0.234 [0.003, 0.466]", "0.001"],
        ["rnn", "Fixed points", "3", "2", "–"],
    ]


def test_arms_become_columns():
    assert printed(arms_as_columns=True, rows=["fixed points", "Return"]) == [
        ["Measure", "lstm", "rnn"],
        ["Fixed points", "–", "2"],
        ["Return", "1.0 [1.0, 1.0]", "0.3 [-0.5, 1.1]"],
    ]


def test_several_columns_under_arms_each_get_a_row():
    assert printed(arms_as_columns=True, rows="Cost", columns=["Mean", "n"], arms=["lstm"]) == [
        ["Measure", "", "lstm"],
        ["Cost", "Mean", "0.70 [0.66, 0.74]"],
        ["", "n", "3"],
    ]


def test_csv_has_the_chosen_cells_with_all_their_digits():
    assert as_csv(rows=["Cost"], arms=["lstm"], columns=["Mean"]) == [
        ["Arm", "Measure", "Mean", "Low", "High"],
        ["lstm", "Cost", "0.70192", "0.6612", "0.7426"],
    ]


def test_csv_has_the_extra_columns_unless_columns_are_chosen():
    assert as_csv()[0] == [column.title for column in SEEDS.columns]


def test_csv_gives_all_the_digits_of_an_interval_that_a_view_has_written():
    cell = format_estimate(Estimate(1.23456, 1.11111, 1.35801), 1)
    table = Table([Column("Arm", numeric=False, role="arm"), Column("Mean")], [("a", cell)])
    assert as_csv(table) == [
        ["Arm", "Mean", "Mean, low", "Mean, high"],
        ["a", "1.23456", "1.11111", "1.35801"],
    ]


@pytest.mark.parametrize("arms_as_columns", [False, True])
def test_a_caveat_cannot_be_left_out(arms_as_columns):
    columns = [*SEEDS.columns, Column("Left out", numeric=False, role="caveat")]
    table = Table(columns, [(*row, "seed 2" * (row[0] == "rnn")) for row in SEEDS.rows])
    rows = printed(table, columns=["Mean"], arms_as_columns=arms_as_columns)
    assert rows[-1][-1] == "seed 2"


def test_numbers_without_intervals_share_their_decimals():
    table = Table([Column("#"), Column("x", ".4g")], [(0, 1.0), (1, 0.70192), (2, 0.003676)])
    assert [row[1] for row in printed(table)[1:]] == ["1.00", "0.70", "0.004"]


def test_a_blank_heading_names_its_row_as_the_one_above():
    columns = [Column("Measure", numeric=False, role="heading"), Column("Speed", numeric=False)]
    table = Table(columns, [("Return", "slow"), ("", "fast"), ("Caught", "slow"), ("", "fast")])
    assert table_choices(table, TableLayout()).rows[3] == "Caught, fast"


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"rows": ["Speed"]}, "no row “Speed”; it has “Return”, “Cost”, “Fixed points”"),
        ({"columns": ["Low"]}, "no column “Low”; it has “Arm”, “Measure”, “n”, “Mean”, “Control”"),
        ({"arms": ["gru"]}, "no arm “gru”; it has “lstm”, “rnn”"),
        ({"arms": ["lstm"], "rows": ["Fixed points"]}, "None of the chosen arms has"),
    ],
)
def test_a_name_that_the_table_lacks_is_refused(layout, message):
    with pytest.raises(WorkbenchError, match=message):
        printed(**layout)


def test_a_table_without_arms_cannot_have_them_as_columns():
    with pytest.raises(WorkbenchError, match="no column of arms"):
        printed(Table([Column("x")], [(1,)]), arms_as_columns=True)


def awkward_estimates(count=4000):
    """Yield estimates and controls of all sizes, with an end close to a landmark or the control."""
    random = np.random.default_rng(0)
    for _ in range(count):
        scale = 10.0 ** random.uniform(-9, 5)
        control = float(random.normal() * scale)
        near = [0, 0, 0.5, 1, control][random.integers(5)]
        end = near + random.choice([-1, 0, 1]) * scale * 10 ** random.uniform(-5, 0)
        low, high = sorted([float(end), float(end + random.normal() * scale)])
        value = low + (high - low) * random.choice([0, 1e-4, 0.5, 0.5, 1])
        yield Estimate(float(min(value, high)), low, high), control


def side(number, other):
    return 0 if math.isclose(number, other, rel_tol=1e-6) else np.sign(number - other)


@pytest.mark.parametrize("forced", [None, 0])
def test_rounding_keeps_each_end_on_its_side_of_zero_chance_one_and_the_control(forced):
    for estimate, control in awkward_estimates():
        decimals = rounding.supported_decimals(estimate) or 0 if forced is None else forced
        cell, control_text = rounding.interval_texts(estimate, control, decimals)
        value, *ends = map(float, re.fullmatch(r"(\S+) \[(\S+), (\S+)\]", cell).groups())
        assert ends[0] <= value <= ends[1] or not side(*estimate.interval), (estimate, cell)
        for end, shown in zip(estimate.interval, ends, strict=True):
            assert np.sign(shown) == np.sign(end), (estimate, cell)
            for mark, shown_mark in ((0.5, 0.5), (1, 1), (control, float(control_text))):
                if side(end, mark):
                    assert np.sign(shown - shown_mark) == side(end, mark), (estimate, mark, cell)


def test_rounding_moves_no_number_by_over_a_sixth_of_half_its_interval():
    for estimate, _ in awkward_estimates():
        if (decimals := rounding.supported_decimals(estimate)) is not None:
            cell, _ = rounding.interval_texts(estimate, NAN, decimals)
            shown = [float(text) for text in re.split(r"[\[\], ]+", cell) if text]
            assert shown == pytest.approx(estimate, abs=(estimate.high - estimate.low) / 11.9)


def test_rounding_keeps_a_margin_short_of_zero_or_beyond_it():
    for (_, low, high), _ in awkward_estimates():
        value, margin = (low + high) / 2, (high - low) / 2
        shown = map(float, rounding.margin_texts(value, margin, NAN, 1)[0].split(" ± "))
        if truth := side(abs(value), margin):
            assert np.sign(abs(next(shown)) - next(shown)) == truth


@pytest.mark.parametrize(
    ("p", "text"), [(0.04996, "0.04996"), (0.0503, "0.0503"), (0.2, "0.200"), (3e-7, "< 0.001")]
)
def test_a_p_value_stays_on_its_side_of_the_level(p, text):
    assert rounding.p_text(p) == text


def test_rows_that_nothing_names_are_chosen_by_their_places():
    assert printed(Table([Column("x", ".1f")], [(0.5,), (1.5,)]), rows=["row 2"])[1:] == [["1.5"]]


def test_a_recipe_of_format_4_gives_its_table_in_python(tmp_path):
    recipe = Path(__file__).parents[1] / "fixtures/format-4/table.recipe.json"
    workbench.figure(recipe).savefig(tmp_path / "t.tex")
    assert "Mean & 0.97 {[}0.89, 1.04] & 0.97 {[}0.90, 1.03]" in (tmp_path / "t.tex").read_text()


def test_the_note_says_what_a_margin_is_once_its_title_has_gone():
    table = Table([Column("Cost"), Column("± 95%", role="margin")], [(0.8251, 0.041)])
    result = for_paper(table).printed
    assert result.texts() == [["0.83 ± 0.04"]]
    assert "95% interval" in result.note


def over_seeds():
    rows = [Message("Slope for {signal}", signal=Verbatim(name)) for name in ("cue", "x", "t")]
    on_rows = [(row, Message("A unit is one of {signal}.", **row.slots)) for row in rows]
    on_rows += [(rows[1], "It is an upper bound."), (rows[1], "It is an upper bound.")]
    columns = [*SEEDS.columns[:2], Column("Seeds", role="seeds"), *SEEDS.columns[3:6]]
    cells = [
        ("a", rows[0], 5, 0.237, 0.057, 0.417),
        ("a", rows[1], 1, 0.573, NAN, NAN),
        ("a", rows[2], 0, NAN, NAN, NAN),
        ("b", rows[0], 4, 0.991, 0.985, 0.997),
        ("b", rows[1], 4, 0.7, 0.61, 0.79),
        ("b", rows[2], 0, NAN, NAN, NAN),
    ]
    return Table(columns, cells, note=sentences("95%.", note_on_rows(on_rows)), row_notes=on_rows)


def test_arms_as_columns_count_their_seeds_share_decimals_and_have_no_empty_row():
    assert printed(over_seeds(), arms_as_columns=True) == [
        ["Measure", "a (n = 5)", "b (n = 4)"],
        ["Slope for cue", "0.237 [0.057, 0.417]", "0.991 [0.985, 0.997]"],
        ["Slope for x", "0.57 (n = 1)", "0.70 [0.61, 0.79]"],
    ]


def test_equal_notes_on_rows_are_merged_and_name_their_rows():
    note = for_paper(over_seeds(), TableLayout(arms_as_columns=True)).printed.note
    assert note.endswith(
        "For “Slope for cue” and “Slope for x”, a unit is one of the row's signal. "
        "For “Slope for x”, it is an upper bound. There is no value for “Slope for t”."
    )


def test_the_note_on_a_row_goes_with_the_row():
    note = for_paper(over_seeds(), TableLayout(rows=["Slope for cue"])).printed.note
    assert note == "95%. For “Slope for cue”, a unit is one of cue."


@pytest.mark.parametrize(("version", "choice"), [(3, [["score", "hidden"]]), (4, None)])
def test_only_an_older_table_over_seeds_is_without_the_score(version, choice):
    (panel,) = migrate({"panels": [{"view": "summary-seeds", "selection": {}}]}, version)["panels"]
    assert panel["selection"].get("choices") == choice


def test_a_rows_title_replaces_a_signals_label_but_not_an_arms():
    of_arm = joined(": ", "“gru”", Message("The best is {name}.", name="cue"))
    caveats = [limits_about("cue", ["It is rare.", "Few reach it."]), of_arm]
    reading = Reading(Estimate(1, NAN, NAN), NAN, "slope", caveats)
    assert note_on_rows(row_notes_of("Slope", [reading])) == (
        "For “Slope”, it is rare. For “Slope”, few reach it. "
        "For “Slope”, in “gru”, the best is cue."
    )
