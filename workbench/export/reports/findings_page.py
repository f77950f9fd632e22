"""The HTML of a report on some runs: the answers first, and then their evidence and methods."""

import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape

from workbench.core.messages import cautions_in
from workbench.export.reports.page import element
from workbench.export.reports.sections import Section
from workbench.runs.wording import TO_DO

_VERDICTS = (
    "Shown: the effect passed its test, beside a control. Not shown: it did not, and may be absent "
    "or too small to see. Cannot tell: the test could not be made, or would not be fair."
)
_GAP = re.compile(rf"\({TO_DO}: .*?\.\)")


def answers(sections: Sequence[Section]) -> Iterator[str]:
    """Yield the table of plain answers, and for several runs a table with each arm's verdicts."""
    if plain := [section for section in sections if section.finding and not section.arms]:
        yield '<table class="answers">'
        for section in plain:
            verdict = _badge(section.verdict) if section.verdict else ""
            answer = escape(_plain_answer(section))
            yield f"<tr><th>{_link(section)}</th><td>{verdict}</td><td>{answer}</td></tr>"
        yield "</table>"
    if by_arm := [section for section in sections if section.arms]:
        names = "".join(element("th", name) for name in by_arm[0].arms)
        yield f'<table class="answers"><tr><th></th>{names}</tr>'
        for section in by_arm:
            cells = "".join(
                f"<td>{_badge(arm['verdict'])}<br>{element('small', _seeds(arm))}</td>"
                for arm in section.arms.values()
            )
            yield f"<tr><th>{_link(section)}</th>{cells}</tr>"
        yield "</table>"
    if any(section.verdict or section.arms for section in sections):
        yield element("p", _VERDICTS, "note")


def evidence(section: Section, figure: str) -> str:
    """Return a section with its whole finding, beside its `figure`, which is HTML."""
    verdict = f" {_badge(section.verdict)}" if section.verdict else ""
    return (
        f'<section id="{section.name}"><div><h3>{escape(section.question)}{verdict}</h3>'
        f"{element('p', section.finding, 'finding')}</div>{figure}</section>"
    )


def methods(paragraphs: Mapping[str, str]) -> Iterator[str]:
    """Yield each paragraph of the methods, with its gaps marked."""
    for heading, text in paragraphs.items():
        marked = _GAP.sub(r"<mark>\g<0></mark>", escape(text))
        yield f'<p class="method">{element("b", f"{heading}.")} {marked}</p>'


def folded(title: str, content: str) -> str:
    """Return HTML that stays folded under a title until it is clicked."""
    return f"<details>{element('summary', title)}{content}</details>"


def _plain_answer(section: Section) -> str:
    """Return a verdict's first sentence, with the cautions that must stay in sight."""
    first = re.split(r"(?<=\.) (?=[A-Z“])", section.finding, maxsplit=1)[0]
    if section.name in ("scores", "differences"):  # which have a sentence for each arm
        first = " ".join(re.findall(r"(?:^|(?<=\. ))(?:“|We cannot).*?\.(?= |$)", section.finding))
    cautions = cautions_in(section.finding)
    return f"{first} {cautions}" if cautions and cautions not in first else first


def _link(section: Section) -> str:
    return f'<a href="#{section.name}">{escape(section.question)}</a>'


def _badge(verdict: str) -> str:
    return element("span", verdict, f"verdict {verdict.replace(' ', '-')}")


def _seeds(arm: Mapping[str, int]) -> str:
    return f"shown in {arm['shown_seeds']} of {arm['seeds']} seeds" if arm["seeds"] else "no seeds"
