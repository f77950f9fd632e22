"""Labels reach Japanese by their templates, and users' own words stay as they are."""

import re
from collections import defaultdict
from string import Formatter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.comparison import smoothing
from workbench.core.files import read_toml
from workbench.core.messages import Message, Verbatim, sentences, translatable
from workbench.core.paths import packaged
from workbench.export import translation
from workbench.plots.plot import Axis, Caption, Column, Frames, Line, Plot, Table
from workbench.plots.selection import Selection

PHRASES = [
    phrase
    for file in sorted((packaged("resources") / "japanese").glob("*.toml"))
    for phrase in read_toml(file).items()
]
LABEL = Message("R² for {target}", target="wind speed")
IN_JAPANESE = dict(PHRASES).get(LABEL.template, "").format(target="wind speed")
AXIS = Axis("", (0, 1))

say = translation.translator("ja")


def slots_of(template):
    return {field[1:] for field in Formatter().parse(template) if field[1] is not None}


@pytest.mark.parametrize("wrap", [str, Verbatim, translatable])
def test_a_label_is_translated_with_the_users_word_kept(wrap):
    label = Message("R² for {target}", target=wrap("wind speed"))
    assert re.fullmatch("wind speed ?の R²", say(label))


def test_a_users_word_is_kept_even_if_the_book_has_it():
    assert "reward" in say(Message("R² for {target}", target="reward"))


def test_a_translatable_word_is_translated_if_the_book_has_it():
    assert "報酬" in say(Message("R² for {target}", target=translatable("reward")))


def test_an_unknown_sentence_does_not_keep_the_others_in_english():
    note = sentences("No run has finished.", "The pole fell.")
    assert say(note) == "終了した実行はない。The pole fell."


def test_what_the_book_lacks_is_listed_by_its_template():
    note = sentences("No run has finished.", Message("It fell at {step:d}.", step=3))
    assert translation.missing_phrases(note) == ["It fell at {step}."]


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("text", ["{target}", "{0}", "{", "a}", "{{x}}", "{x.y!r:>9}"])
@pytest.mark.parametrize("wrap", [str, Verbatim, translatable])
def test_braces_in_a_users_text_stay_text(wrap, text, language):
    translate = translation.translator(language)
    assert translate(wrap(text)) == text
    assert text in translate(Message("R² for {target}", target=wrap(text)))
    assert text in translate(sentences("No run has finished.", wrap(text)))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("{}ab0 。.,:;"))
def test_any_name_survives_inside_a_note(name):
    note = sentences(Message("Against “{baseline}”.", baseline=name), "No run has finished.")
    assert say(note) == f"「{name}」との比較。終了した実行はない。"


def test_a_users_text_is_still_known_as_theirs_to_the_painter():
    assert isinstance(say(Verbatim("-1")), Verbatim)


def test_a_tables_texts_keep_their_templates():
    table = translation.reword_table(Table([Column(LABEL)], [[LABEL]], note=LABEL), say)
    assert {table.columns[0].title, table.texts()[0][0], table.note} == {IN_JAPANESE}


def test_a_caption_of_a_step_keeps_its_template():
    plot = Plot(AXIS, AXIS, [], Frames.of([[Caption(LABEL)]]))
    assert translation.reword_plot(plot, say, say).marks_at(0) == [Caption(IN_JAPANESE)]


def test_smoothing_keeps_the_template_of_the_note():
    plot = Plot(AXIS, AXIS, [Line(np.arange(9), np.arange(9), "blue")], note=LABEL)
    smoothed, _ = smoothing.smooth_plot(plot, Selection().with_knob(smoothing.SMOOTH, 3))
    assert say(smoothed.note).startswith(f"{IN_JAPANESE} 3 点の中心移動平均")


def test_every_translation_has_the_slots_of_its_key():
    assert [key for key, japanese in PHRASES if slots_of(key) != slots_of(japanese)] == []


def test_no_key_has_two_translations():
    translations = defaultdict(set)
    for key, japanese in PHRASES:
        translations[key].add(japanese)
    assert {key: found for key, found in translations.items() if len(found) > 1} == {}
