import json
import shutil

import pytest

from workbench.cli import main
from workbench.studies import folder_named

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("command", ["resume", "info"])
@pytest.mark.parametrize("run", ["study", "study/bug-black-frames/seed-0"])
def test_a_collapsed_vae_is_reported(command, run, capsys):
    """`resume` of what has finished prints what `train` and `sweep` do at their end."""
    shutil.copytree(folder_named("filter-study"), "study")
    assert main([command, run]) == 0
    assert capsys.readouterr().out.count("The VAE has collapsed") == 1


def test_a_healthy_run_has_no_warning(capsys):
    assert main(["info", str(folder_named("filter-study") / "all-data/seed-0"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["warnings"] == []
