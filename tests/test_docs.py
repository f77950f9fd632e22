import pytest

from tests.support import examples_in
from workbench.studies import load_preset
from workbench.studies.sweeps import read_sweep_file


@pytest.mark.parametrize(
    ("page", "outcome"), [("commands.md", "reward > 0.7"), ("racing.md", "len(seen) == 300")]
)
def test_the_python_examples_run(page, outcome):
    names = {}
    for example in examples_in(page, "python"):
        exec(example, names)
    assert eval(outcome, names)


def test_the_sweep_file_example_loads(tmp_path):
    (tmp_path / "gap.toml").write_text(examples_in("experiments.md", "toml")[0])
    assert read_sweep_file(tmp_path / "gap.toml")[1:] == (
        {"baseline": [], "no-gap": [("gap", 0)]},
        5,
    )


def test_the_settings_file_example_loads(tmp_path):
    (tmp_path / "mine.toml").write_text(examples_in("commands.md", "toml")[0])
    assert load_preset("mine.toml").config.task.blank == "all"
