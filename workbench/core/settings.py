"""What a setting is. Validation, help and the settings form all come from these fields."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from workbench.core.errors import WorkbenchError, damage_error

Origin = Literal["paper", "assumed", "ours"]  # of a setting
Source = Origin | Literal["changed"]  # of the value that it has
_SOURCES_EXPLAINED = (
    "paper: the paper's value. assumed: the paper leaves it open, and this is the value that we "
    "assume for it. changed: another value than either. ours: not part of the paper's method."
)


class Settings(BaseModel):
    """The base class of a study's config, and of each of its sections.

    A config's fields are its sections, and a section's fields are declared with `setting`:

        class Training(Settings):
            steps: int = setting(1000, "How long it trains.", "ours", ge=1)

        class Config(Settings):
            training: Training

    Users then write `--set training.steps=50`, or just `--set steps=50`. A setting is an int, a
    float, a str or a `Literal` of lower-case strings. Instances are frozen pydantic models.

    Attributes:
        ADDED: On a config, the settings that older runs lack, as {section: {name: value}}. Give
            the value that those runs trained with. A run that lacks any other is damaged.
        COMMON: On a config, the keys of the settings that most users need. The form then opens
            with only these.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)

    ADDED: ClassVar[dict[str, dict[str, Any]]] = {}
    COMMON: ClassVar[tuple[str, ...]] = ()


Config = TypeVar("Config", bound=Settings)


def setting(
    default: Any,
    help: str,
    source: Origin,
    form: str = "",
    also: Iterable[Any] = (),
    keeps_case: bool = False,
    **limits: Any,
) -> Any:
    """Declare one setting, as the default of a field in a section of `Settings`.

    Args:
        default: The paper's value, or the one that we assume for it. `...` leaves it to a preset.
        help: A sentence for the form and for `workbench settings`.
        source: "paper" if the paper gives the value, "assumed" if it leaves it open, and "ours"
            if the setting is not part of a paper's method.
        form: For a text setting, words for what it must look like.
        also: Other values that the paper uses, as in a second experiment.
        keeps_case: For a text setting, whether it stays as typed, and is not put in lower case.
        **limits: The bounds of a number, as pydantic's `ge`, `gt`, `le` and `lt`.

    Returns:
        A pydantic field.
    """
    values = [] if default is ... or source == "ours" else [default, *also]
    extra: Any = {"origin": source, "origin_values": values, "form": form, "keeps_case": keeps_case}
    return Field(default, description=help, json_schema_extra=extra, **limits)


@dataclass(frozen=True)
class Setting:
    """One setting of a config, described for people.

    Attributes:
        source: The tag of `value`, which is `origin`, or "changed" if it departs from that.
        allowed: Words for the values that it may have, such as "at least 1".
        choices: The setting's options, if it is a choice.
        origin: Whether the paper gives the setting, leaves it open, or does not have it.
        origin_values: The values that the paper gives, or that we assume.
        keeps_case: Whether its text stays as it is typed.
    """

    section: str
    name: str
    value: Any
    help: str
    source: Source
    allowed: str
    choices: tuple[str, ...]
    origin: Origin
    origin_values: tuple[Any, ...]
    keeps_case: bool

    @property
    def key(self) -> str:
        """The setting's full name, `section.name`."""
        return f"{self.section}.{self.name}"

    def source_of(self, typed: str) -> Source:
        """Return the tag that the setting would have with this text as its value."""
        try:
            value = _convert(typed, self)
        except WorkbenchError:
            value = None
        return _source(value, self.origin, self.origin_values)


def _source(value: Any, origin: Origin, origin_values: Sequence[Any]) -> Source:
    return "changed" if origin_values and value not in origin_values else origin


_LIMITS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


def describe(config: Settings) -> Iterator[Setting]:
    """Yield every setting in every section of a study's config."""
    for section_name, section in config:
        if not isinstance(section, Settings):
            continue
        for name, field in type(section).model_fields.items():
            choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
            limits = [
                f"{words} {getattr(limit, bound):,}"
                for limit in field.metadata
                for bound, words in _LIMITS.items()
                if hasattr(limit, bound)
            ]
            extra: Any = field.json_schema_extra
            value = getattr(section, name)
            yield Setting(
                section=section_name,
                name=name,
                value=value,
                help=field.description or "",
                source=_source(value, extra["origin"], extra["origin_values"]),
                allowed=" or ".join(choices) or " and ".join(limits) or extra["form"],
                choices=choices,
                origin=extra["origin"],
                origin_values=tuple(extra["origin_values"]),
                keeps_case=extra["keeps_case"],
            )


def explain_sources(config: Settings) -> str:
    """Say what the settings' tags mean, or return "" if no paper stands behind any of them."""
    return _SOURCES_EXPLAINED if any(own.origin != "ours" for own in describe(config)) else ""


def without_grouping(text: str) -> str:
    """Remove the commas from a whole number such as "2,160,000". Any other text stays."""
    return text.replace(",", "") if re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+", text) else text


def changed(config: Config, changes: Iterable[tuple[str, Any]]) -> Config:
    """Return a copy of `config` with new values.

    Args:
        config: A study's whole config.
        changes: Keys and values. A key is `section.name` or just `name`, in any letter case.
            A value may be text as the user typed it.

    Raises:
        WorkbenchError: If a key is unknown or is given two values, or a value is not allowed.
    """
    settings = {described.key: described for described in describe(config)}
    fields = config.model_dump()
    given: dict[str, Any] = {}
    for key, value in changes:
        target = _find(key, settings)
        value = _convert(value, target)
        if target.key in given and given[target.key] != value:
            raise WorkbenchError(
                f"{target.key} is set twice, to {given[target.key]} and to {value}"
            )
        fields[target.section][target.name] = given[target.key] = value
    try:
        return type(config).model_validate(fields)
    except ValidationError as error:
        raise WorkbenchError(_explain(error, settings)) from error


def require_only(
    config: Settings, changes: Iterable[tuple[str, Any]], allowed: Sequence[str]
) -> None:
    """Refuse any change to a trained run whose key is not among `allowed`."""
    settings = {described.key: described for described in describe(config)}
    for key, _ in changes:
        if (full_key := _find(key, settings).key) not in allowed:
            names = ", ".join(name.partition(".")[2] for name in allowed)
            raise WorkbenchError(f"{full_key} cannot be changed after training; these can: {names}")


def saved_config(kind: type[Config], fields: dict[str, Any], run: Path) -> Config:
    """Read a config as it was saved. A missing setting is an error, unless `kind.ADDED` has it.

    Args:
        kind: The study's `config_type`.
        fields: The saved values, by section and name.
        run: The run's folder, which an error names.
    """
    for section, added in kind.ADDED.items():
        if isinstance(fields.get(section), dict):
            fields = fields | {section: added | fields[section]}
    try:
        config = kind.model_validate(fields)
    except ValidationError as error:
        raise damage_error(run / "run.json", _explain(error, {})) from error
    # A default may not be what it trained with.
    for section, values in config.model_dump(exclude_none=True).items():
        if absent := sorted(values.keys() - fields.get(section, {}).keys()):
            raise damage_error(run / "run.json", f"it has no {section}.{absent[0]}")
    return config


def _find(key: str, settings: dict[str, Setting]) -> Setting:
    wanted = key.strip().lower().replace("-", "_")
    matches = [known for known in settings.values() if wanted in (known.key, known.name)]
    if len(matches) == 1:
        return matches[0]
    keys_by_name = {known.name: known.key for known in settings.values()}
    close_names = get_close_matches(wanted.rpartition(".")[2], keys_by_name, n=2, cutoff=0.7)
    similar = [match.key for match in matches] or [keys_by_name[name] for name in close_names]
    hint = "`workbench settings PRESET` lists them"
    if similar:
        hint = f"did you mean {' or '.join(similar)}?"
    raise WorkbenchError(f"Unknown setting {key!r}; {hint}")


def _convert(value: Any, target: Setting) -> Any:
    if target.keeps_case:
        return re.sub(r"""^(["'])(.*)\1$""", r"\2", str(value).strip())
    text = str(value).strip().strip("\"'").lower()
    if target.choices:
        if text not in target.choices:
            raise WorkbenchError(f"{target.key} must be {target.allowed}, not {value!r}")
        return text
    if isinstance(target.value, str):
        return text
    try:
        number = float(without_grouping(text) if isinstance(target.value, int) else text)
    except ValueError:
        hint = " (use a decimal point, and no commas)" if "," in text else ""
        raise WorkbenchError(f"{target.key} must be a number, not {value!r}{hint}") from None
    if isinstance(target.value, float):
        return number
    if not number.is_integer():
        raise WorkbenchError(f"{target.key} must be a whole number, not {value!r}")
    return int(number)


def _explain(error: ValidationError, settings: dict[str, Setting]) -> str:
    first = error.errors()[0]
    where = first["loc"]
    key = f"{where[0]}.{where[-1]}" if len(where) > 1 else "".join(map(str, where))
    if key in settings:
        return f"{key} must be {settings[key].allowed}, not {first['input']}"
    reason = first["msg"].removeprefix("Value error, ")
    return f"{key}: {reason}" if key else reason
