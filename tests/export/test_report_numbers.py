"""Every number in a report is the one that `probe --json` or `compare --json` gives."""

import csv
import json
import re
from contextlib import redirect_stdout
from html import unescape
from io import StringIO

import numpy as np
import pytest

from tests.logs.support import run_command
from workbench.analysis.methods import measures_of
from workbench.cli import main
from workbench.studies import open_run

pytestmark = pytest.mark.slow

RUN = "delayed-cue/gru/seed-0"
SWEEP = ("delayed-cue/gru", "delayed-cue/lstm", "--leave-out", "2")
ONLY = ("--only", "memory,probes")
NUMBER = re.compile(r"(?<![\w.])[-−]?\d[\d,]*(?:\.\d+)?(?![\d.]*%|\w)")


def printed(*arguments):
    with redirect_stdout(StringIO()) as output:
        assert main([*arguments, "--json"]) == 0
    return json.loads(output.getvalue())


def written(folder, *arguments):
    run_command("report", *arguments, "--out", folder)
    names = ("report.html", "table.csv", "table.tex")
    return {name: (folder / name).read_text("utf-8-sig") for name in names}


@pytest.fixture(scope="module")
def of_run(tmp_path_factory):
    files = written(tmp_path_factory.mktemp("run"), RUN)
    return files, printed("probe", RUN), printed("compare", RUN)


@pytest.fixture(scope="module")
def of_sweep(tmp_path_factory):
    files = written(tmp_path_factory.mktemp("sweep"), *SWEEP, *ONLY)
    names = ("content_cost", "r2_gain.signed_strength")
    by_measure = {name: printed("compare", *SWEEP, "--measure", name) for name in names}
    compare = printed("compare", *SWEEP) | {"by_measure": by_measure}
    return files, printed("probe", *SWEEP, *ONLY), compare


def text_of(html):
    return " ".join(unescape(re.sub("<[^>]*>", " ", html)).split())


def assert_prints(text, values):
    """The text's numbers are these, in this order, to as many decimals as it has."""
    found = NUMBER.findall(text)
    known = [value for value in values if value is not None and value == value]
    assert len(found) == len(known), text
    for number, value in zip(found, known, strict=True):
        assert is_rounded(number, value), f"{number} is not {value} in {text}"


def is_rounded(number, value):
    unit = 10.0 ** -len(number.partition(".")[2])
    return abs(float(number.replace("−", "-").replace(",", "")) - value) <= 0.500001 * unit


def assert_prints_estimate(text, value, interval, *further):
    ends = () if interval is None or not re.search(r"\[|interval", text) else interval
    assert ends or interval is None or interval[0] in (None, interval[1]), text
    assert_prints(text, [value, *ends, *further])


def finding_in(page, name):
    return text_of(re.search(f'id="{name}".*?class="finding">(.*?)</p>', page)[1])


def rows_of(page, heading):
    """The cells of the first table after `heading`."""
    table = page.partition(heading)[2].partition("</table>")[0]
    rows = re.findall("<tr>(.*?)</tr>", table, re.S)
    return [list(map(text_of, re.findall("<t[hd][^>]*>(.*?)</t[hd]>", row))) for row in rows]


def assert_latex_has(latex, rows):
    """The LaTeX has the numbers of the page's table, in their order."""
    body = latex.partition(r"\midrule")[2].partition(r"\bottomrule")[0]
    body = re.sub(r"\$-\$|\\textminus ?(\{\})?", "-", body)
    plain = " ".join(" ".join(row) for row in rows).replace("−", "-")
    decimals = re.compile(r"-?\d+\.\d+")
    assert decimals.findall(body) == decimals.findall(plain) != []


def assert_note_has(latex, sentences):
    """The decimals in the table's note are just those of these sentences."""
    decimals = re.compile(r"\d\.\d+")
    note = latex.partition(r"\footnotesize")[2]
    assert set(decimals.findall(note)) == set(decimals.findall(" ".join(sentences)))


def assert_no_other_decimals(page, *values):
    """Whatever else the page says above its methods, as in a caption, is in the JSON too."""
    known = [float(n) for n in re.findall(r"-?\d+(?:\.\d+)?(?:e-?\d+)?", json.dumps(values))]
    above = page.partition("</style>")[2].partition("<h2>Table")[0]
    for number in NUMBER.findall(text_of(above)):
        assert "." not in number or any(is_rounded(number, value) for value in known), number


def measures_in(probe):
    """A single run's value, interval and control of each measure, from their places in the JSON."""
    memory, gain = probe["memory"], probe["probes"]["gain"]["signed_strength"]
    steering, rebuild = probe["steering"]["signed_strength"], probe["rebuild"]
    dimension, pruning = probe["dimension"], probe["pruning"]
    losses = [neuron["return_lost"] for neuron in probe["neurons"]]
    random = np.array(dimension["random"])
    is_enough = random - random[0] >= 0.9 * (random[-1] - random[0])
    corrected = re.search(r"interval (\S+) to (\S+?),", probe["clamps"]["finding"])
    return {
        "memory_cost": (probe["memory_cost"], probe["memory_cost_interval"], memory["return"]),
        "content_cost": (memory["content_cost"], memory["content_cost_interval"], memory["return"]),
        "largest_clamp": (max(losses), list(map(float, corrected.groups())), np.median(losses)),
        "r2.signed_strength": (gain["r2"], None, gain["control_r2"]),
        "r2_gain.signed_strength": (gain["gain"], gain["interval"], None),
        "steering.signed_strength": (
            steering["slope"],
            steering["slope_interval"],
            np.abs(steering["random_slopes"]).max(),
        ),
        "rebuilt_share": (
            rebuild["share"],
            rebuild["share_interval"],
            max(control["share"] for control in rebuild["controls"].values()),
        ),
        "neurons_needed": (pruning["neurons_needed"], None, pruning["randomly_needed"]),
        "dimensions_needed": (
            dimension["needed"],
            dimension["needed_range"],
            np.array(dimension["dimensions"])[is_enough][0],
        ),
        "fixed_points": (len(probe["fixed_points"]), None, None),
        "slowest_time_constant": (probe["dynamics"]["slowest_time_constant"], None, None),
    }


def check_run(files, probe, compare):
    page = files["report.html"]
    answers = {
        "memory-costs": probe["memory"],
        "probes-signed-strength": probe["probes"]["gain"]["signed_strength"],
        "dimension": probe["dimension"],
        "steering-signed-strength": probe["steering"]["signed_strength"],
        "swap": probe["swap"],
        "rebuild": probe["rebuild"],
        "flow": {key: probe[f"fixed_points_{key}"] for key in ("finding", "verdict")},
        "clamp-costs": probe["clamps"],
        "pruning": probe["pruning"],
    }
    assert re.findall('<section id="(.*?)"', page) == ["learning-curve", *answers]
    learning, *plain = rows_of(page, 'class="answers"')
    for (name, answer), (_, verdict, sentence) in zip(answers.items(), plain, strict=True):
        assert finding_in(page, name) == answer["finding"]
        assert verdict == answer["verdict"]
        assert all(part in answer["finding"] for part in sentence.split(". "))
    for text in (learning[2], finding_in(page, "learning-curve")):
        assert_prints(text, compare["arms"][0]["scores"])

    names = {measure.title: measure.name for measure in measures_of(open_run(RUN))}
    expected = measures_in(probe)
    rows, exact = rows_of(page, "<h2>Table")[1:], list(csv.reader(files["table.csv"].splitlines()))
    assert [names[row[0]] for row in rows] == list(expected)
    for row, digits in zip(rows, exact[1:], strict=True):
        value, interval, control = expected[names[row[0]]]
        assert_prints_estimate(f"{row[1]} {row[2]}", value, interval, control)
        known = [n for n in (value, *(interval or ()), control) if n is not None]
        rounding = 0.0051 if names[row[0]] == "largest_clamp" else 1e-9  # the JSON's is in words
        assert [float(n) for n in digits[1:5] if n] == pytest.approx(known, abs=rounding)
    assert_latex_has(files["table.tex"], rows)
    gain = probe["probes"]["gain"]["signed_strength"]
    assert_note_has(files["table.tex"], [*gain["limits"], f"{gain['training']['control_r2']:.2f}"])
    assert_no_other_decimals(page, probe, compare, 0.5, 0.8)  # the limits of swap and rebuild


def check_sweep(files, probe, compare):
    page = files["report.html"]
    sections = {
        "content-cost": "content_cost",
        "probes-signed-strength": "r2_gain.signed_strength",
    }
    matrix = rows_of(page.partition("</table>")[2], 'class="answers"')
    for column, arm in enumerate(probe["arms"], 1):
        assert matrix[0][column] == arm["name"]
        for row, (section, name) in zip(matrix[1:], sections.items(), strict=True):
            own = arm["summary"][name]
            seeds = own["verdicts"].count("shown"), len(own["verdicts"])
            control = None if None in own["controls"] else np.mean(own["controls"])
            said = re.search(f"“{arm['name']}”: (.*? seeds)", finding_in(page, section))[1]
            assert_prints_estimate(said, own["mean"], own["interval"], control, *seeds)
            assert_prints_estimate(row[column], own["mean"], own["interval"], *seeds)
            assert row[column].startswith(own["verdict"])
            assert all(limit in finding_in(page, section) for limit in own["limits"])
    for row, (section, name) in zip(matrix[1:], sections.items(), strict=True):
        verdict = compare["by_measure"][name]["arms"][1]["difference"]["verdict"]
        assert verdict in row[-1]
        assert row[-1] in finding_in(page, section)

    (first, second), plain = compare["arms"], rows_of(page, 'class="answers"')
    for text in (plain[0][2], finding_in(page, "scores")):
        for arm, said in zip((first, second), re.split(r"\. ", text), strict=True):
            assert_prints_estimate(said, arm["mean"], arm["interval"])
    for text in (plain[1][2], finding_in(page, "differences")):
        said = re.search(r"\S+ \((95% interval .*?|with no spread)\)", text)[0]
        assert_prints_estimate(said, second["difference"]["mean"], second["difference"]["interval"])

    rows, exact = rows_of(page, "<h2>Table"), list(csv.reader(files["table.csv"].splitlines()))
    for column, (arm, scored) in enumerate(zip(probe["arms"], compare["arms"], strict=True), 1):
        expected = [(len(scored["seeds"]), None), (scored["mean"], scored["interval"])]
        for own in arm["summary"].values():
            expected.append((own["mean"], own["interval"]))
            expected += [] if None in own["controls"] else [(np.mean(own["controls"]), None)]
        assert rows[0][column] == arm["name"]
        for row, (value, interval) in zip(rows[1:-1], expected, strict=True):
            assert_prints_estimate(row[column], value, interval)
        digits = [row[exact[0].index(arm["name"])] for row in exact[1:-1]]
        numbers = [n for value, interval in expected for n in (value, *(interval or ()))]
        assert [float(n) for n in digits if n] == pytest.approx(numbers, abs=1e-9)
    assert_latex_has(files["table.tex"], rows[1:])
    limits = [own["limits"] for arm in probe["arms"] for own in arm["summary"].values()]
    assert_note_has(files["table.tex"], [text for own in limits for text in own])
    means = [
        np.mean(own["controls"])
        for arm in probe["arms"]
        for own in arm["summary"].values()
        if None not in own["controls"]
    ]
    assert_no_other_decimals(page, probe["arms"], compare, means)


def test_a_runs_numbers_are_those_of_probe(of_run):
    check_run(*of_run)


def test_a_sweeps_numbers_are_those_of_probe_and_compare(of_sweep):
    check_sweep(*of_sweep)


@pytest.mark.parametrize("subject", ["of_run", "of_sweep"])
def test_one_wrong_digit_in_any_answer_or_cell_would_be_noticed(subject, request):
    files, *values = request.getfixturevalue(subject)
    check = check_run if subject == "of_run" else check_sweep
    page = re.sub("<img [^>]*>|<figcaption>.*?</figcaption>", "", files["report.html"])
    page = re.sub('<p class="note">.*?</p>', "", page.partition("<h2>Methods")[0])
    files = files | {"report.html": page}
    check(files, *values)
    places = [
        (name, number.end() - 1)
        for name, start in (("report.html", page.index("<h1>")), ("table.tex", 0))
        for number in re.compile(r"\d\.\d+(?![\d.]*(em|in|pt|\\))").finditer(files[name], start)
    ]
    assert len(places) > 50
    for name, at in places:
        text = files[name]
        wrong = f"{text[:at]}{(int(text[at]) + 2) % 10}{text[at + 1 :]}"
        with pytest.raises(AssertionError):
            check(files | {name: wrong}, *values)
            pytest.fail(f"{wrong[at - 60 : at + 1]} passed")
