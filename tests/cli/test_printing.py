"""Tables in a terminal of 80 columns."""

import numpy as np
import pytest

from workbench.cli.printing import print_table
from workbench.plots.plot import Column, Table

WORDS = ["Correlation", "with", "observation", "95%", "low", "Untrained", "shown"]


@pytest.mark.parametrize("seed", range(10))
def test_a_wide_table_breaks_no_word_and_loses_no_number(seed, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    random = np.random.default_rng(seed)
    titles = [" ".join(random.choice(WORDS, 3)) for _ in range(random.integers(1, 20))]
    numbers = random.permutation(100_000)[: len(titles)].tolist()
    columns = [Column("Signal", numeric=False), *map(Column, titles)]
    print_table(Table(columns, [("pole angular velocity", *numbers)]))
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= 80
    wanted = " ".join(["Signal pole angular velocity", *titles, *map(str, numbers)])
    assert set(printed.replace("─", "").split()) == set(wanted.split())
