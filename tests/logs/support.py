"""Importing and comparing through the command line, as a user would."""

import json
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

from tests.support import ROOT
from workbench import open_run
from workbench.cli import main

CASES = ROOT / "tests/fixtures/logs"


def case(number):
    (path,) = CASES.glob(f"{number:02}-*")
    return path


def run_command(*arguments, status=0):
    """What it printed."""
    printed = StringIO()
    with redirect_stdout(printed), redirect_stderr(printed):
        returned = main(list(map(str, arguments)))
    assert returned == status, printed.getvalue()
    return printed.getvalue()


def import_(path, *options, out="out"):
    return run_command("import", path, "--out", out, *options)


def refusal(path, *options):
    message = run_command("import", path, "--out", "refused", *options, status=2)
    assert not list(Path().glob("*refused*"))
    return message


def metrics(run="out"):
    return {name: values.tolist() for name, values in open_run(run).metrics.items()}


def arms(*runs):
    """By name, as `compare --json` gives them."""
    report = json.loads(run_command("compare", *(runs or ["out"]), "--json"))
    return {arm["name"]: arm for arm in report["arms"]}


def scores(*runs):
    return {
        name: dict(zip(arm["seeds"], arm["scores"], strict=True))
        for name, arm in arms(*runs).items()
    }


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def write_curve(path, *rewards):
    rows = (f"{100 * step},{reward}\n" for step, reward in enumerate(rewards, start=1))
    return write(path, "step,reward\n" + "".join(rows))
