"""A draft of a paper's methods, for the runs of a report and for what was run on them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from workbench.analysis.procedures import procedure_of
from workbench.comparison.arms import ENOUGH_SEEDS, Arm, measures_of
from workbench.comparison.differences import Difference, differences
from workbench.comparison.notes import consequences_note, left_out_note
from workbench.comparison.seeds import LEVEL
from workbench.core.messages import Verbatim, uncapitalised
from workbench.core.settings import describe
from workbench.core.version import __version__
from workbench.export.reports.subject import Subject
from workbench.plots.plot import Column, Table
from workbench.runs.study import IMPORTED, AnyRun
from workbench.runs.wording import listed, to_do

Paragraphs = dict[str, str]  # by their headings

MAIN_TEXT, SUPPLEMENT = "For the main text", "Supplementary methods"

_NUMBER = re.compile(r"“[^”]*”|(\d+(?:,\d{3})*)")  # a count, unless it is part of a quoted name


def methods_of(subject: Subject) -> Paragraphs:
    """Describe the runs, and each analysis that the report has. Its jobs must be finished.

    The first paragraph, `MAIN_TEXT`, sums up the others.
    """
    first = _example(subject.arms[0])
    procedures = list(_procedures(subject))
    brief = list(_in_brief(subject, [heading for heading, _ in procedures]))
    paragraphs = {MAIN_TEXT: brief, **first.wording.methods_draft()}
    if subject.are_several:
        paragraphs |= _arms(subject.arms)
        paragraphs["Scores"] = list(_scores(subject.arms))
    else:
        paragraphs["Seed and score"] = list(_one_run(first))
    paragraphs["Analyses"] = list(_analyses(subject))
    for heading, sentences in procedures:
        paragraphs[heading] = [*paragraphs.get(heading, ()), *sentences]
    if subject.are_several and subject.questions:
        paragraphs["Results over seeds"] = [*_OVER_SEEDS, _BETWEEN_ARMS * bool(subject.arms[1:])]
    texts = {heading: " ".join(filter(None, own)) for heading, own in paragraphs.items()}
    return {heading: text for heading, text in texts.items() if text}


def _in_brief(subject: Subject, analyses: Sequence[str]) -> Iterator[str]:
    first, *others = arms = subject.arms
    yield _example(first).wording.methods_in_brief()
    if others:
        compared = listed([_with_changes(arm, first) for arm in others])
        yield f"We compared this arm, “{first.name}”, with {compared}."
        yield consequences_note(arms)
    counts = [str(len(arm.scores)) for arm in arms]
    if not subject.are_several:
        yield "The results are of one run."
    else:
        seeds = f"{_range(counts)} seed{'s' * (set(counts) != {'1'})}"
        yield f"The results are of {seeds}{' of each arm' * bool(others)}."
        yield left_out_note(arms)
    if len(measures := measures_of(arms)) == 1:
        yield f"A run's score is its mean {measures[0]}."
    if names := list(dict.fromkeys(map(uncapitalised, analyses))):
        yield f"The analyses, made with workbench {__version__}, were: {'; '.join(names)}."
        yield "An effect counts as shown in a network if it passed its test against its controls."
    if subject.are_several and any(len(arm.scores) > 1 for arm in arms):
        yield "Means have 95% intervals over seeds, by Student's t."
        if names:
            yield (
                "An effect counts as shown in an arm if it was in most seeds and, where the seeds "
                "have intervals, the arm's interval agreed."
            )
    elif names:
        yield "Intervals (95%) are over episodes."
    if tests := sum(difference.obstacle is None for difference in differences(arms)):
        holm = ", with Holm's correction over arms" * (tests > 1)
        yield f"Arms were compared by two-sided t tests over seeds (p < {LEVEL:g}{holm})."
    yield "We did not correct for the number of questions." * bool(names)


def _with_changes(arm: Arm, first: Arm) -> str:
    usual, own = _settings(first), _settings(arm)
    changed = [f"{key.partition('.')[2]} = {own[key]}" for key in own if usual.get(key) != own[key]]
    is_told = changed and arm.runs[0].study is first.runs[0].study
    return f"“{arm.name}” ({', '.join(changed)})" if is_told else f"“{arm.name}”"


def settings_table(arm: Arm) -> Table | None:
    """Tabulate all of an arm's settings, unless it is imported and so has none of its own."""
    if arm.runs[0].study.name == IMPORTED:
        return None
    columns = [Column(title, numeric=False) for title in ("Setting", "Value", "Meaning")]
    rows = [(own.key, Verbatim(own.value), own.help) for own in describe(arm.config)]
    for key, following in arm.runs[0].scoring.consequences().items():
        meaning = f"What was used, given {key}."
        rows += [(name, Verbatim(value), meaning) for name, value in following.items()]
    return Table(columns, rows)


def _example(arm: Arm) -> AnyRun:
    """Return a run that stands for its arm: a finished one, if it has any."""
    return next((run for run in arm.kept if run.manifest.seed in arm.scores), arm.runs[0])


def _one_run(run: AnyRun) -> Iterator[str]:
    seed = f", with seed {run.manifest.seed}" * run.scoring.has_real_seed()
    yield f"The results are of one run{seed}, and say nothing of other seeds."
    if run.status == "finished":
        yield f"Its final score is its mean {run.study.final_score(run)[1]}."
    else:
        yield "Its training had not finished."


def _arms(arms: Sequence[Arm]) -> dict[str, list[str]]:
    """Return a paragraph on the seeds, and one on how each later arm differs from the first."""
    first, *others = arms
    by_seeds = _grouped((_seeds(arm), arm.name) for arm in arms)
    counted = [f"{seeds} of {'each of ' * (len(own) > 1)}{listed(own)}" for seeds, own in by_seeds]
    above = f"The paragraphs above describe “{first.name}”." * bool(others)
    paragraphs = {
        "Seeds": [f"The results are of {'; '.join(counted)}.", left_out_note(arms), above]
    }
    usual = _settings(first)
    known = set(chain(*_example(first).wording.methods_draft().values()))
    for arm in others:
        changed = [
            f"“{key} = {own}”" for key, own in _settings(arm).items() if usual.get(key) != own
        ]
        own = [s for s in chain(*_example(arm).wording.methods_draft().values()) if s not in known]
        how = to_do(f"say how it differed from “{first.name}”, which its runs do not record")
        if changed and arm.runs[0].study is first.runs[0].study:
            how = f"It differed from “{first.name}” in {listed(changed)}."
        instead = "For this arm, the following held instead." * bool(own)
        paragraphs[f"The arm “{arm.name}”"] = [how, instead, *own]
    return paragraphs


def _seeds(arm: Arm) -> str:
    seeds = list(arm.scores)
    count = f"{len(seeds)} seed{'s' * (len(seeds) != 1)}"
    if not (seeds and arm.has_real_seeds):
        return count
    is_range = len(seeds) > 2 and seeds == list(range(seeds[0], seeds[-1] + 1))
    return f"{count} ({f'{seeds[0]} to {seeds[-1]}' if is_range else ', '.join(map(str, seeds))})"


def _grouped(pairs: Iterable[tuple[str, str]]) -> Iterable[tuple[str, list[str]]]:
    """Gather the quoted names of the arms of which the same is said, from (words, name) pairs."""
    groups: dict[str, list[str]] = {}
    for words, name in pairs:
        groups.setdefault(words, []).append(f"“{name}”")
    return groups.items()


def _settings(arm: Arm) -> Mapping[str, object]:
    return {setting.key: setting.value for setting in describe(arm.config)}


def _scores(arms: Sequence[Arm]) -> Iterator[str]:
    if not (measures := measures_of(arms)):
        return
    if len(measures) == 1:
        yield f"Each seed was scored by its mean {measures[0]}."
    else:
        yield from (f"In “{a.name}”, a score is the mean {a.measure}." for a in arms if a.scores)
    if any(len(arm.scores) > 1 for arm in arms):
        yield "An arm's mean has a 95% interval over seeds, by Student's t."
    found = differences(arms)
    for words, names in _grouped((_test(own), own.arm.name) for own in found):
        yield f"{listed(names)} {'was' if len(names) == 1 else 'were'} {words}."
    if tests := sum(difference.obstacle is None for difference in found):
        holm = f", after Holm's correction for {tests} tests, which the intervals do not have"
        yield f"A difference was shown if the two-sided p was below {LEVEL:g}{holm * (tests > 1)}."


def _test(difference: Difference) -> str:
    baseline = f"“{difference.baseline.name}”"
    if difference.obstacle == "too few seeds":
        return f"not tested against {baseline}, since that takes {ENOUGH_SEEDS} seeds of each"
    if difference.obstacle:
        return f"not compared with {baseline} ({difference.obstacle})"
    if difference.paired:
        return f"compared with {baseline} by a t test, paired on {len(difference.by_seed)} seeds"
    return f"compared with {baseline} by Welch's t test"


def _analyses(subject: Subject) -> Iterator[str]:
    yield f"The figures and statistics were made with workbench {__version__}."
    if not subject.questions:
        return
    if subject.are_several:
        yield "Each network was analysed at its last checkpoint."
    else:
        (run,) = subject.runs
        name = run.wording.checkpoint_name(run.resolve(subject.checkpoint))
        yield f"The network was analysed at its checkpoint “{name}”."
    yield (
        "A verdict is “shown” if the effect passed its test, “not shown” if it did not, and "
        "“cannot tell” if the test could not be made or would not have been fair."
    )
    yield "No correction was made for the number of questions."
    cautions = []
    for run in subject.networks:
        checkpoint = run.resolve(subject.checkpoint)
        if run.why_no_runner(checkpoint):
            cautions.append("Only saved episodes were analysed, and the task was not played again.")
        else:
            cautions.append(run.wording.runner_note(checkpoint))
    yield from merged([[caution] * bool(caution) for caution in cautions])


_OVER_SEEDS = [
    "Each analysis was made for each seed on its own.",
    "An arm's mean of the measure that a finding names has a 95% interval by Student's t.",
    "Since more seeds do not average away the luck of episodes that they share, the mean "
    "half-width of the seeds' own intervals was added in quadrature.",
    "A result was shown for an arm if it was shown in more than half of the seeds and, where the "
    "seeds have intervals, the arm's interval excluded 0 or lay above the method's own limit.",
    "We could not tell with fewer than two seeds, or if we could not for at least half of them.",
]
_BETWEEN_ARMS = (
    "On each such measure, arms were tested against their baseline in the same way as on the "
    f"score, if at least {ENOUGH_SEEDS} seeds of each had a value. These tests are over seeds, "
    "and take the episodes as given."
)


def _procedures(subject: Subject) -> Iterator[tuple[str, list[str]]]:
    """Yield each method's heading and sentences, in the order of its first question."""
    results: dict[str, dict[AnyRun, list[object]]] = {}
    methods = {}
    for question, runs in subject.questions.items():
        method = subject.method_of(question, runs[0])
        methods[method.name] = method
        for run in runs:
            own = results.setdefault(method.name, {}).setdefault(run, [])
            own.append(subject.job(question, run).result())
    for name, by_run in results.items():
        described = [procedure_of(methods[name], run, own) for run, own in by_run.items()]
        yield described[0][0], merged([sentences for _, sentences in described])


def merged(by_network: Sequence[Sequence[str]]) -> list[str]:
    """Make one account of several networks' sentences.

    Sentences that differ only in their counts become one, with each count's range. A sentence that
    only some networks have says of how many it holds.
    """
    alike: dict[tuple[str, int], list[list[str]]] = {}
    for sentences in by_network:
        seen: Counter[str] = Counter()
        for sentence in sentences:
            frame = _NUMBER.sub(lambda found: "\0" if found[1] else found[0], sentence)
            seen[frame] += 1
            counts = list(filter(None, _NUMBER.findall(sentence)))
            alike.setdefault((frame, seen[frame]), []).append(counts)
    texts = []
    for (frame, _), counts in alike.items():
        ranges = [_range(each) for each in zip(*counts, strict=True)]
        text = "".join(chain(*zip(frame.split("\0"), [*ranges, ""], strict=True)))
        if len(counts) < len(by_network):
            text = f"{text.removesuffix('.')} (in {len(counts)} of {len(by_network)} networks)."
        texts.append(text)
    return texts


def _range(counts: Sequence[str]) -> str:
    ordered = sorted(counts, key=lambda count: int(count.replace(",", "")))
    return " to ".join(dict.fromkeys([ordered[0], ordered[-1]]))
