"""The window's tabs. Each stands for a question, and holds the pages that answer it."""

from collections.abc import Sequence

from workbench.plots.view import Page

TRAINING, FINDINGS, NEURONS, MEMORY = "Training", "Findings", "Neurons", "Memory"
DYNAMICS, WHAT_IF, COMPARE = "Dynamics", "What if", "Compare"
MOST_TABS = 9

FIRST_QUESTION = "What did it do?"
QUESTIONS = {
    TRAINING: "How did it learn?",
    FINDINGS: "What do we know of it?",
    NEURONS: "What does each unit do?",
    MEMORY: "What does it remember?",
    DYNAMICS: "How does it hold that?",
    WHAT_IF: "What if it, or the task, were different?",
    COMPARE: "Does it hold in other networks?",
}


def pages_by_tab(pages: Sequence[Page]) -> dict[str, list[Page]]:
    """Sort pages into at most `MOST_TABS` tabs, and keep their order within each.

    The first page's tab comes first, then those of `QUESTIONS`, and then a study's own. Those for
    which there is no room join the first.
    """
    used = dict.fromkeys(page.tab or page.title for page in pages if page.is_listed)
    names = list(
        dict.fromkeys([*list(used)[:1], *(tab for tab in QUESTIONS if tab in used), *used])
    )
    tabs: dict[str, list[Page]] = {name: [] for name in names[:MOST_TABS]}
    for page in pages:
        tabs.get(page.tab or page.title, tabs[names[0]]).append(page)
    return tabs
