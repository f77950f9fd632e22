"""What a newcomer reads first: a finding's opening sentence, and a table's columns."""

import re

import pytest

from workbench import lab, open_run
from workbench.core.messages import cautions_in
from workbench.plots.selection import Selection

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("method", [lab.memory_test, lab.ablate, lab.fixed_points])
def test_a_finding_opens_with_a_short_answer_and_no_interval(method):
    answer = re.split(r"(?<=\.) ", method("capture", episodes=50).finding)[0]
    assert len(answer.split()) < 20
    assert "interval" not in answer


def test_the_memory_table_has_a_row_for_each_condition():
    result = lab.memory_test("capture", episodes=50)
    table = result.table().to_dict()
    assert table["Condition"][:3] == ["as it plays", "memory erased", "another episode's memory"]
    assert table["Return lost"][1:3] == [result.cost, result.content_cost]
    assert table["Mean return"][0] - table["Mean return"][1] == pytest.approx(result.cost)


def test_an_unaltered_run_lists_no_changes_and_says_what_to_do():
    run = open_run("capture")
    table = run.study.view("effects").draw([run], Selection())
    assert [column.title for column in table.columns] == ["Measure", "Condition", "Unaltered"]
    assert "Choose an intervention" in cautions_in(table.note)


def test_the_return_stands_before_a_tasks_own_columns():
    run = open_run("delayed-cue/gru/seed-0")
    titles = [
        column.title for column in run.study.view("episodes").draw([run], Selection()).columns
    ]
    is_final = [title.startswith("final_") for title in titles]
    assert titles[:3] == ["#", "Steps", "Return"]
    assert is_final == sorted(is_final)
