"""A draft of a figure's caption, which says what each panel shows and holds its note."""

from collections.abc import Sequence
from string import ascii_lowercase

from workbench.core.messages import Message, joined, sentences, translatable
from workbench.export import translation
from workbench.export.drawing import Drawn
from workbench.export.recipe import Recipe
from workbench.plots.plot import Plot
from workbench.plots.view import run_names
from workbench.studies import study_of


def needs_caption(recipe: Recipe, drawn: Sequence[Drawn]) -> bool:
    """Whether any note is switched off or shortened, so that the figure does not explain itself."""
    return not (recipe.notes and all(shown.panel.note and not shown.asides for shown in drawn))


def caption_draft(recipe: Recipe, drawn: Sequence[Drawn]) -> str:
    """A paragraph for each panel, in the recipe's language and with its names for runs and arms."""
    paragraphs = []
    for letter, shown in zip(ascii_lowercase, drawn, strict=False):
        say = translation.translator(recipe.language, shown.names)
        view = study_of(shown.runs).view(shown.panel.view)
        own_title = shown.original.title if isinstance(shown.original, Plot) else ""
        title = shown.title.rstrip(".。") or translatable(own_title or view.title)
        heading = (
            title if title.endswith(("?", "!", "\uff1f")) else Message("{title}.", title=title)
        )
        if view.takes == "run" or len(shown.runs) == 1:
            heading = Message(
                "{title} ({subject}).", title=title, subject=_subject(shown, view.takes == "run")
            )
        label = ""
        if len(drawn) > 1:
            label = f"{letter}, " if recipe.page.letters == "bold" else f"({letter}) "
        paragraphs.append(label + say(sentences(heading, shown.note)))
    for aside in dict.fromkeys(aside for shown in drawn for aside in shown.asides):
        pairs = zip(ascii_lowercase, drawn, strict=False)
        letters = [letter for letter, shown in pairs if aside in shown.asides]
        paragraphs.append(
            aside if len(letters) == len(drawn) else f"({', '.join(letters)}) {aside}"
        )
    return "\n\n".join(paragraphs) + "\n"


def _subject(shown: Drawn, has_checkpoint: bool) -> str:
    run, selection = shown.runs[0], shown.panel.selection
    parts: list[str] = [*run_names([run])]
    if has_checkpoint and selection.checkpoint is not None:
        parts.append(run.wording.checkpoint_name(selection.checkpoint))
    if isinstance(shown.content, Plot) and shown.content.steps:
        if selection.seed is None:
            parts.append(Message("episode {number}", number=selection.episode))
        else:
            parts.append(
                Message(
                    "{name} {seed}", name=translatable(run.wording.seed_name), seed=selection.seed
                )
            )
        if shown.content.frames and not shown.strip:
            parts.append(Message("step {step}", step=shown.step))
    return joined(", ", *parts)
