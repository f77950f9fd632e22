"""A run in a few words, for Python's prompt and for notebooks. It runs no code that a run names."""

import math
from contextlib import suppress
from html import escape

from workbench.core.errors import WorkbenchError
from workbench.core.files import readable
from workbench.runs.study import AnyRun, series_of

_MOST_LISTED = 12


def as_text(run: AnyRun) -> str:
    """Describe a run in one line, so that a list of runs can be read too."""
    facts = _facts(run)
    parts = [facts["study"]]
    parts += [f"seed {facts['seed']}"] if "seed" in facts else []
    parts += [facts[name] for name in ("status", "trained for") if name in facts]
    parts += [f"score {facts['score']}"] if "score" in facts else []
    return f"<Run {readable(str(run.path))!r}: {', '.join(parts)}>"


def as_html(run: AnyRun) -> str:
    """Describe a run as an HTML table, with its checkpoints, series and figures."""
    facts = {"folder": readable(str(run.path)), **_facts(run)}
    with suppress(WorkbenchError):
        facts["checkpoints"] = _short_list([f"{number}" for number in run.checkpoints()])
        facts["series"] = _short_list(series_of([run]))
        views = (name for page in run.browser.pages_of() for name in page.views)
        facts["figures"] = ", ".join(dict.fromkeys(views))
    cell = 'style="text-align: left; vertical-align: top"'
    rows = "".join(
        f"<tr><th {cell}>{name}</th><td {cell}>{escape(text)}</td></tr>"
        for name, text in facts.items()
        if text
    )
    # The classes keep Jupyter from reading dollar signs in a user's names as mathematics.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<caption>{escape(readable(run.name))}</caption>{rows}</table>"
    )


def _facts(run: AnyRun) -> dict[str, str]:
    """Return a run's facts by name. A damaged run gives those that can be read."""
    facts = {"study": run.study.name}
    try:
        if run.scoring.has_real_seed():
            facts["seed"] = str(run.manifest.seed)
        facts["status"] = run.status
        if run.study.has("train") and (progress := run.study.progress(run)).done:
            facts["trained for"] = progress.count
    except WorkbenchError as error:
        return facts | {"status": f"cannot be read ({error})"}
    with suppress(WorkbenchError):  # it may have no curve
        if facts["status"] == "finished":
            score, measure = run.study.final_score(run)
            if math.isfinite(score):
                facts["score"] = f"{score:.4g} (mean {measure})"
    return facts


def _short_list(names: list[str]) -> str:
    if len(names) > _MOST_LISTED:
        return f"{', '.join(names[: _MOST_LISTED - 1])}, …, {names[-1]} ({len(names)} in all)"
    return ", ".join(names)
