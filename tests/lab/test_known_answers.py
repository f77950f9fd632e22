"""The quick part of the suite of known answers, which `scripts/known-answers` runs in full."""

import pytest

from tests.known_answers.__main__ import misses_target
from tests.known_answers.checks import COVERS, FALSE_VERDICT, FAMILIES, FOUND, outcomes_of
from tests.known_answers.parts import Setting

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_a_small_network_of_each_family_gets_its_true_verdicts(family, monkeypatch):
    monkeypatch.delenv("WORKBENCH_GYM_EPISODES")
    seed = next(seed for seed in range(10, 100) if 6 <= Setting(family.__name__, seed).units <= 10)
    verdicts = [outcome for outcome in outcomes_of(family, seed) if outcome.kind != COVERS]
    assert verdicts
    assert [found.said for found in verdicts if found.happened != (found.kind == FOUND)] == []


@pytest.mark.parametrize(
    ("kind", "count", "misses"),
    [
        (FALSE_VERDICT, 12, False),
        (FALSE_VERDICT, 20, True),
        (FOUND, 180, False),
        (FOUND, 179, True),
        (COVERS, 188, False),
        (COVERS, 180, True),
    ],
)
def test_the_suite_fails_when_a_rate_among_200_is_off_its_target(kind, count, misses):
    assert misses_target(kind, count, 200) == misses
