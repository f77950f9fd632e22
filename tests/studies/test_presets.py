import json

import pytest

from tests.support import config_of
from workbench import WorkbenchError, open_runs
from workbench.cli import main
from workbench.core.settings import describe
from workbench.studies import load_preset, new_run, preset_names


@pytest.mark.parametrize("name", preset_names())
def test_every_setting_has_help_limits_and_a_name_of_its_own(name):
    settings = list(describe(load_preset(name).config))
    assert all(setting.help and setting.allowed for setting in settings)
    assert len({setting.name for setting in settings}) == len(settings)


def test_what_the_paper_omits_is_marked():
    sources = {
        setting.name: setting.source for setting in describe(load_preset("capture-paper").config)
    }
    for name in ("discount", "input_rate", "epsilon_start", "episodes", "escape_reward"):
        assert sources[name] == "assumed"
    assert sources["neurons"] == sources["bounce"] == "paper"


@pytest.mark.parametrize("name", preset_names())
def test_every_setting_of_a_paper_has_a_value_to_be_held_against(name):
    unanchored = [
        setting.key
        for setting in describe(load_preset(name).config)
        if setting.origin != "ours" and not setting.origin_values and len(setting.choices) != 1
    ]
    assert unanchored == []


@pytest.mark.parametrize(
    ("name", "changes", "departures"),
    [
        ("capture-paper", {}, ["task.blank"]),
        ("capture-paper", {"blank": "all", "discount": 0.5}, ["learner.discount"]),
        ("racing-paper", {}, []),
        ("racing-paper", {"vae_data": "cut"}, []),
        ("racing-paper", {"vae_data": "blanked"}, ["filter.vae_data"]),
    ],
)
def test_only_departures_from_the_paper_are_tagged_as_changed(name, changes, departures):
    settings = describe(config_of(name, **changes))
    assert [setting.key for setting in settings if setting.source == "changed"] == departures


def test_settings_tags_a_value_as_the_papers_only_if_it_is(capsys):
    main(["settings", "racing-smoke", "--json"])
    tags = {key: fields["source"] for key, fields in json.loads(capsys.readouterr().out).items()}
    assert tags["rnn.iterations"] == "changed"
    assert tags["vae.latent"] == "paper"
    assert tags["rnn.hidden"] == "changed"
    assert tags["rnn.gaussians"] == "assumed"
    assert tags["training.threads"] == "ours"


def test_info_tags_a_value_as_assumed_only_if_it_is(tmp_path, capsys):
    preset = load_preset("capture").changed([("max_steps", 31), ("bounce", 0.5)])
    with new_run(preset, tmp_path / "run", 0):
        main(["info", "run", "--json"])
        assumptions = json.loads(capsys.readouterr().out)["assumptions"]
        main(["info", "run"])
    assert "task.max_steps" not in assumptions
    assert "task.escape_reward" in assumptions
    assert ["task.bounce", "0.5", "changed"] in map(str.split, capsys.readouterr().out.splitlines())


@pytest.mark.parametrize("typed", ["2000000", "2e6", "2_000_000", "2,000,000", " 2000000.0 ", 2e6])
def test_a_count_can_be_typed_in_many_ways(typed):
    assert config_of("capture", episodes=typed).training.episodes == 2_000_000


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("discout", 1, "did you mean learner.discount"),
        ("task.discount", 1, "did you mean learner.discount"),
        ("discount", 1.5, "learner.discount must be above 0 and at most 1, not 1.5"),
        ("discount", "nan", "learner.discount must be above 0"),
        ("discount", "0,9", "use a decimal point"),
        ("neurons", True, "must be a number"),
        ("neurons", 4.5, "must be a whole number"),
        ("episodes", "inf", "must be a whole number"),
        ("blank", "some", "task.blank must be all or object"),
        ("method", "paper", "learner.method must be fast"),
        ("speed_min", 0.9, r"speed_min \(0.9\) must not exceed speed_max \(0.7\)"),
    ],
)
def test_a_bad_setting_is_named(key, value, message):
    with pytest.raises(WorkbenchError, match=message):
        config_of("capture", **{key: value})


def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path):
    text = (
        '# mine\nPreset = "Capture-Paper"\n\nepisodes = 1e3\n[Task]\nBLANK = "Object"\nbounce = 1\n'
    )
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    expected = config_of("capture-paper", episodes=1000, blank="object", bounce=1.0)
    assert load_preset(str(tmp_path / "mine.toml")).config == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"episodes = 5", 'must begin with preset = "capture"'),
        (b'preset = "capture"\ndiscount = 0,9', "not valid TOML.*line 2"),
        (b'preset = "capture"\nspeed = 1', "mine.toml: Unknown setting 'speed'"),
        (b'preset = "capture"\ngap = 0\n[learner]\nGap = 0.1', "learner.gap is set twice"),
        ('preset = "capture"'.encode("utf-16"), "save it as UTF-8"),
        (b"#" * 2**21, "the limit is 1 MiB"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_explained(content, message, tmp_path):
    (tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(WorkbenchError, match=message):
        load_preset(str(tmp_path / "mine.toml"))


@pytest.mark.parametrize("name", ["capture", "capture-paper", "prediction-study"])
def test_a_bundled_network_names_the_preset_that_has_its_learner(name):
    for run in open_runs(name):
        assert run.config.learner == load_preset(run.manifest.preset).config.learner
