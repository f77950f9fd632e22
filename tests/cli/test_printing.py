import sys
from pathlib import Path

import pytest

from workbench.cli import main, printing


@pytest.mark.parametrize(
    ("platform", "out", "typed"),
    [
        ("linux", "my run", "'my run'"),
        ("win32", "my run", '"my run"'),
        ("win32", r"runs\a", r"runs\a"),
        ("linux", "-x", "./-x"),
    ],
)
def test_a_printed_command_suits_the_shell(platform, out, typed, monkeypatch, capsys):
    class System:
        stderr = sys.stderr

    System.platform = platform
    monkeypatch.setattr(printing, "sys", System)
    Path("curve.csv").write_text("episode,reward\n1,2\n")
    assert main(["import", "curve.csv", f"--out={out}"]) == 0
    assert f"workbench {typed}\n" in capsys.readouterr().out
