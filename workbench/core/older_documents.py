"""Reading the sessions and recipes of earlier formats in today's terms."""

import re
from typing import Any

_MOST_BANDS = 3  # from format 3, the curves of more arms have bars in place of bands
_OLD_LAST_STEP = 999  # in format 1, it stood for the end of the episode


def migrate(fields: dict[str, Any], version: float) -> dict[str, Any]:
    """Upgrade the fields of a document from the format `version` to today's."""
    if version < 2:
        fields = _from_format_1(fields)
    if version < 3:
        fields = _with_any_height(_with_former_panels(_from_format_2(fields)))
    if version < 4 and isinstance(fields.get("panels"), list):
        fields = fields | {"panels": list(map(_without_score, fields["panels"]))}
    return fields


def _without_score(panel: Any) -> Any:
    """Before format 4, the lab's table over seeds had no row for the final score."""
    if not isinstance(panel, dict) or panel.get("view") != "summary-seeds":
        return panel
    selection = panel.get("selection", {})
    if not isinstance(selection, dict) or not isinstance(own := selection.get("choices", []), list):
        return panel
    return panel | {"selection": selection | {"choices": [*own, ["score", "hidden"]]}}


def lower_keys(fields: Any) -> Any:
    """Put our own keys in lower case. Tables of arms or layouts keep the user's names."""
    if not isinstance(fields, dict):
        return fields
    lowered = {str(key).strip().lower(): value for key, value in fields.items()}
    return {
        key: lower_keys(value) if key in ("selection", "intervention", "draft") else value
        for key, value in lowered.items()
    }


def _from_format_1(value: Any) -> Any:
    """Upgrade a part of a session or a recipe from format 1."""
    if isinstance(value, list):
        return [_from_format_1(item) for item in value]
    if not isinstance(value, dict):
        return value
    converted = {key: _from_format_1(item) for key, item in value.items()}
    part = lower_keys(converted)
    if isinstance(part.get("intervention"), dict):
        return _with_separate_intervention(part)
    selection = part.get("selection", {})
    if part.get("view") in ("learning-curve", "compare-curves") and isinstance(selection, dict):
        knobs = selection.get("knobs", [])
        if isinstance(knobs, list):  # no curve was smoothed
            return part | {"selection": selection | {"knobs": [*knobs, ["smooth", 1]]}}
    return converted


def _with_separate_intervention(selection: dict[str, Any]) -> dict[str, Any]:
    """Split format 1's single record for any intervention into an intervention and a draft."""
    old = selection["intervention"]
    kind = old.get("kind", "clamp")
    draft = {
        "first_step": old.get("first_step", 0),
        "last_step": None
        if old.get("last_step", _OLD_LAST_STEP) == _OLD_LAST_STEP
        else old["last_step"],
        "value": old.get("value"),
        "donor": old.get("donor_speed"),
        "receiver": old.get("receiver", "catch"),
        "zero": kind == "cut",  # it set the weight to 0
    }
    steps = ("first_step", "last_step")
    field_names = {"clamp": (*steps, "value"), "patch": (*steps, "donor")}.get(
        str(kind), ("receiver", "zero")
    )
    intervention = {name: draft[name] for name in field_names}
    intervention |= {"kind": kind, "neurons": old.get("neurons")}
    return selection | {
        "intervention": intervention if old.get("neurons") else None,
        "draft": draft,
    }


def _arm_count(runs: Any) -> int:
    """Count the arms among a panel's runs, as their paths suggest."""
    paths = (
        (run.get("path") for run in runs if isinstance(run, dict)) if isinstance(runs, list) else ()
    )
    return len({re.sub(r"/seed-\d+$", "", str(path)) for path in paths})


def _from_format_2(value: Any) -> Any:
    """Upgrade a part of a session or a recipe from format 2, whose views had other defaults.

    Probes were aligned to the start, a table of episodes had only the saved ones, a dream had a
    temperature of 1, and any number of arms had bands.
    """
    if isinstance(value, list):
        return [_from_format_2(item) for item in value]
    if not isinstance(value, dict):
        return value
    part = lower_keys(value)
    if part.get("view") == "probes" and isinstance(selection := part.get("selection", {}), dict):
        return part | {"selection": selection | {"choices": [["event", "start"]]}}
    former = {"episodes": ["list", 1], "dream": ["temperature", 1]}.get(str(part.get("view")))
    if part.get("view") == "compare-curves" and _arm_count(part.get("runs")) > _MOST_BANDS:
        former = ["spread", 1]
    if former and isinstance(selection := part.get("selection", {}), dict):
        knobs = selection.get("knobs", [])
        if isinstance(knobs, list):  # of two values for one knob, the later counts
            return part | {"selection": selection | {"knobs": [former, *knobs]}}
    return {key: _from_format_2(item) for key, item in value.items()}


def _with_any_height(value: Any) -> Any:
    """Let a recipe be higher than its journal allows, as it could be before format 3."""
    if isinstance(value, list):
        return [_with_any_height(item) for item in value]
    if not isinstance(value, dict):
        return value
    if isinstance(lower_keys(value).get("panels"), list):
        return value | {"any_height": True}
    return {key: _with_any_height(item) for key, item in value.items()}


def _with_former_panels(fields: dict[str, Any]) -> dict[str, Any]:
    """Keep the panels that a page had in format 2, if the session has arranged that page."""
    former = {
        "capture/Episode": ["agent-path"],
        "capture/Probes": ["q-values"],
        "capture/What if": ["q-values"],
        "racing/Driving": ["timeline", "learning-curve"],
        "racing/World model": ["track"],
        "gym/Episode": ["value"],
    }
    layouts = fields.get("layouts")
    added = {
        page: views
        for page, views in former.items()
        if isinstance(layouts, dict) and page in layouts
    }
    return fields | {"added": added} if added else fields
