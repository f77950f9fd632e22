"""The HTML of a report on some runs: the answers first, and then their evidence and methods."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape

from workbench.comparison.findings import UNCORRECTED, ArmAnswer, between_arms
from workbench.export import rounding
from workbench.export.reports.methods import MAIN_TEXT, SUPPLEMENT
from workbench.export.reports.page import element
from workbench.export.reports.sections import Section, split_sentences
from workbench.runs.wording import TO_DO

_VERDICTS = (
    "Shown: the effect passed its test. Not shown: it did not, and may be absent "
    "or too small to see. Cannot tell: the test could not be made, or would not be fair."
)
_OF_ARMS = (
    "Each cell has the mean over seeds with its 95% interval. An arm's verdict is “shown” if it is "
    "in most seeds and that interval agrees, which few seeds may not allow."
)
_GAP = re.compile(rf"\({TO_DO}: .*?\.\)")


def answers(sections: Sequence[Section], seeds_note: str) -> Iterator[str]:
    """Yield the table of plain answers, and for several runs a table with each arm's verdicts."""
    if plain := [section for section in sections if any(section.plain)]:
        yield '<table class="answers">'
        for section in plain:
            answer = "<br>".join(map(escape, section.plain))
            yield f"<tr><th>{_link(section)}</th><td>{_badge(section)}</td><td>{answer}</td></tr>"
        yield "</table>"
    if by_arm := [section for section in sections if section.arms]:
        arms = list(dict.fromkeys(own.arm.name for section in by_arm for own in section.arms))
        heads = "".join(element("th", n) for n in [*arms, *["Between arms"] * (len(arms) > 1)])
        yield f'<table class="answers"><tr><th></th>{heads}</tr>'
        for section in by_arm:
            cells = {answer.arm.name: _cell(answer) for answer in section.arms}
            row = "".join(f"<td>{cells.get(name, 'not measured')}</td>" for name in arms)
            row += element("td", between_arms(section.arms)) * (len(arms) > 1)
            yield f"<tr><th>{_link(section)}{element('small', section.measure)}</th>{row}</tr>"
        yield "</table>"
    is_judged = any(section.verdict or section.arms for section in sections)
    are_compared = any(section.arms[1:] for section in by_arm)
    notes = [_VERDICTS * is_judged, _OF_ARMS * bool(by_arm), UNCORRECTED * are_compared]
    notes.append(without(seeds_note, " ".join(" ".join(section.plain) for section in plain)))
    yield element("p", " ".join(filter(None, notes)), "note")


def evidence(section: Section, figure: str, said: str) -> str:
    """Return a section with its finding, but for what was `said` above, beside a figure's HTML."""
    return (
        f'<section id="{section.name}"><div><h3>{escape(section.question)} {_badge(section)}</h3>'
        f"{element('p', without(section.finding, said), 'finding')}</div>{figure}</section>"
    )


def without(text: str, said: str) -> str:
    """Return a text without the sentences that have been `said` already."""
    known = split_sentences(said)
    return " ".join(sentence for sentence in split_sentences(text) if sentence not in known)


def methods(paragraphs: Mapping[str, str]) -> Iterator[str]:
    """Yield each paragraph of the methods, with its gaps marked."""
    for heading, text in paragraphs.items():
        marked = _GAP.sub(r"<mark>\g<0></mark>", escape(text))
        yield f'<p class="method">{element("b", f"{heading}.")} {marked}</p>'
        if heading == MAIN_TEXT:
            yield element("h3", SUPPLEMENT)


def folded(title: str, content: str) -> str:
    """Return HTML that stays folded under a title until it is clicked."""
    return f"<details>{element('summary', title)}{content}</details>"


def _link(section: Section) -> str:
    return f'<a href="#{section.name}">{escape(section.question)}</a>'


def _badge(judged: Section | ArmAnswer) -> str:
    verdict = judged.verdict or ""
    return element("span", verdict, f"verdict {verdict.replace(' ', '-')}")


def _cell(answer: ArmAnswer) -> str:
    if not answer.readings:
        return "not measured"
    mean = ""
    if not math.isnan(answer.mean.value):
        decimals = rounding.supported_decimals(answer.mean)
        decimals = rounding.plain_decimals([answer.mean.value]) if decimals is None else decimals
        mean = rounding.interval_texts(answer.mean, math.nan, decimals)[0]
    seeds = f"shown in {answer.shown_seeds} of {len(answer.readings)} seeds"
    return _badge(answer) + element("small", mean) + element("small", seeds)
