"""Names as people type them."""

from collections.abc import Sequence

from workbench.core.errors import WorkbenchError


def as_key(name: str) -> str:
    """Return a name as JSON and the command line spell it, such as arrival_step."""
    return name.strip().replace(" ", "_")


def match_name(typed: str, names: Sequence[str], what: str) -> str:
    """Return the one of `names` that was typed, in any letter case and with _ for spaces.

    If there is none, the error says that there is no such `what`.
    """
    alike = [name for name in names if as_key(name).lower() == as_key(str(typed)).lower()]
    if not alike:
        choices = f"; choose from {', '.join(names)}" if names else ""
        raise WorkbenchError(f"There is no {what} {typed!r}{choices}")
    return next((name for name in alike if name == typed), alike[0])
