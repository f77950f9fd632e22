"""The commands `workbench figure`, `workbench report` and `workbench reproduce`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from workbench import studies
from workbench.cli.changes import Changes, LeaveOut, key_and_value
from workbench.cli.intervening import Options, intervention_from, span_in
from workbench.cli.printing import print_json
from workbench.cli.workers import apart_if_trusting, workers_for
from workbench.core.errors import WorkbenchError
from workbench.export import figures
from workbench.export import reproduce as reproducing
from workbench.export.assembly import is_recipe_file
from workbench.export.reports import writing as reporting
from workbench.export.request import FILMSTRIP, FigureRequest
from workbench.export.strips import moments_in
from workbench.export.styles import DEFAULT_STYLE, styles
from workbench.export.writing import Replace

Language = Literal["en", "ja"]
Flag = Annotated[bool, Parameter(negative="")]
Names = Annotated[list[str] | None, Parameter(negative="")]


def figure(
    name: str | None = None,
    /,
    *runs: str,
    out: Path | None = None,
    style: str | None = None,
    language: Language | None = None,
    columns: int | None = None,
    widths: str | None = None,
    share_x: Flag = False,
    share_y: Flag = False,
    shared_legend: Flag = False,
    no_note: Flag = False,
    notes: Flag = False,
    table_row: Names = None,
    table_arm: Names = None,
    table_column: Names = None,
    arms_as_columns: Flag = False,
    decimals: int | None = None,
    replace: bool = False,
    checkpoint: int | None = None,
    episode: int = 0,
    seed: Annotated[int | None, Parameter(alias="--track")] = None,
    step: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    span: str | None = None,
    beside: str | None = None,
    beside_checkpoint: int | None = None,
    neuron: int = 0,
    knobs: Changes = None,
    leave_out: LeaveOut = None,
    intervention: Options = None,
    list_names: Annotated[bool, Parameter(name="--list")] = False,
    json: bool = False,
) -> None:
    """Export a plot, a table or a video, with its numbers and its recipe beside it.

    Parameters
    ----------
    name
        Which figure; --list names them. NAME,NAME makes lettered panels. Or a .recipe.json file.
    runs
        Run folders or names of bundled runs. After a recipe: where its runs have moved.
    out
        The file to write: .pdf, .svg, .png, .mp4 or .gif; for a table .csv, .md or .tex.
    style
        The journal's width and type; neurips unless given, or screen for a video.
    language
        Of the labels; en unless given.
    columns
        Panels in a row; as many as suit the width unless given.
    widths
        The panels' relative widths, such as 2,1.
    share_x
        Give the same range to x axes that show the same quantity.
    share_y
        Likewise for y axes.
    shared_legend
        One legend for all the panels.
    no_note
        Leave out the notes under the panels, and write them to a draft of the caption.
    notes
        Keep the notes under the panels of a figure that has several.
    table_row
        A row for a table to keep, such as "Neurons needed". Give it once for each, in their order.
    table_arm
        Likewise an arm.
    table_column
        Likewise a column, such as Mean. Its interval comes with it.
    arms_as_columns
        Give each arm a column of the table.
    decimals
        Of a table's numbers; as many as their intervals support unless given.
    replace
        Write even over your own files, edited exports, or another figure's numbers and recipe.
    checkpoint
        One of those that `info` lists; the latest unless given.
    episode
        Its number in the window's episode table.
    seed
        In place of --episode: a seed, a racing track or a capture launch, which is played now.
    step
        The step to show; unless given, the last, or a telling one where that shows little.
        Several steps or events, such as 5,10,end, make a filmstrip.
    span
        FIRST-LAST: the steps to which curves and a video are cut.
    beside
        A run that plays the same start beside it, unaltered. It may be the same run.
    beside_checkpoint
        That run's checkpoint; the latest unless given. Alone, it is of the same run.
    neuron
        The selected neuron.
    knobs
        KEY=VALUE for what the panel lets you change, such as speed=0.5, series=NAME, signal=NAME,
        quantity=NAME, measure=NAME, values=10,40,200 or smooth=21. task.NAME=VALUE plays the
        episode on a changed task.
    leave_out
        A seed to leave out: its number, for every arm, or one run such as no-gap/seed-3. Give it
        once for each.
    list_names
        Name the figures and the styles.
    json
        Print JSON.
    """
    if list_names:
        _list(json)
        return
    if name is None or out is None or not (runs or is_recipe_file(name)):
        raise WorkbenchError(
            "figure needs a name, a run and --out, as in: figure q-values capture --out q.pdf"
        )
    if notes and no_note:
        raise WorkbenchError("Give only one of --notes and --no-note")
    table = {
        "rows": table_row,
        "arms": table_arm,
        "columns": table_column,
        "arms_as_columns": arms_as_columns or None,
        "decimals": decimals,
    }
    edits = {
        "table": {key: value for key, value in table.items() if value is not None} or None,
        "style": None if style is None else style.strip().lower(),
        "language": language,
        "columns": columns,
        "share_x": share_x or None,
        "share_y": share_y or None,
        "shared_legend": shared_legend or None,
        "notes": False if no_note else notes or None,
    }
    request = FigureRequest(
        name,
        runs,
        checkpoint=checkpoint,
        episode=episode,
        seed=seed,
        neuron=neuron,
        steps=moments_in(step or ""),
        span=_span(span),
        beside=beside,
        beside_checkpoint=beside_checkpoint,
        intervention=intervention_from(intervention),
        changes=dict(map(key_and_value, knobs or [])),
        leave_out=tuple(leave_out or ()),
        widths=_widths(widths),
        edits={key: value for key, value in edits.items() if value is not None},
    )
    may_replace = Replace.ANYTHING if replace else Replace.REPRODUCIBLE
    written = apart_if_trusting(
        partial(figures.export_request, request, out.expanduser(), may_replace)
    )
    for notice in written.notices:
        print(notice, file=sys.stderr)
    files = list(map(str, written.files))
    if json:
        print_json({"figure": name, "out": str(out), "files": files})
    else:
        print(f"Wrote {', '.join(files)}")


def report(
    *runs: str,
    out: Path,
    checkpoint: int | None = None,
    only: str | None = None,
    condition: str | None = None,
    episodes: int | None = None,
    leave_out: LeaveOut = None,
    style: str = DEFAULT_STYLE,
    language: Language = "en",
    replace: bool = False,
    workers: int | None = None,
    dask: str | None = None,
    json: bool = False,
) -> None:
    """Write a report: a page of answers, their figures, a table and a draft of the methods.

    Parameters
    ----------
    runs
        Run folders, sweeps or folders of seeds, or the names of bundled ones.
    out
        A new or empty folder, or one that this command wrote before.
    checkpoint
        For a single run, one of those that `info` lists; the latest unless given.
    only
        Some of the methods that `probe` runs, with commas between.
    condition
        What swap sorts the episodes by, such as cue; the task's first condition unless given.
    episodes
        How many to play for each measurement; as many as `probe` plays unless given.
    leave_out
        A seed to leave out: its number, for every arm, or one run such as no-gap/seed-3. Give it
        once for each.
    style
        The journal's width and type; `figure --list` names them.
    language
        Of the figures and the table.
    replace
        Write even over files in the folder that you have edited.
    workers
        Processes; as many as `probe` uses unless given. The results do not depend on it.
    dask
        The address of a Dask scheduler, whose workers then do the work. They must see the runs.
    json
        Print the answers and the files as JSON.
    """
    if not runs:
        raise WorkbenchError("report needs a run, as in: report capture --out capture-report")
    first, *others = studies.open_runs(runs)
    if workers is None and dask is None and not others and first.checkpoints():
        workers = workers_for(first, checkpoint)
    work = partial(
        reporting.report,
        runs if others else runs[0],
        out,
        checkpoint=checkpoint,
        only=only,
        condition=condition,
        episodes=episodes,
        leave_out=leave_out or (),
        style=style,
        language=language,
        replace=replace,
    )
    written = apart_if_trusting(work, workers, dask)
    for remark in (*written["not_done"], *written["notices"]):
        print(remark, file=sys.stderr)
    if json:
        print_json(written)
    else:
        print(f"Wrote the figures, the table and the methods; open {written['report']}")


def reproduce(
    study: str,
    /,
    *runs: str,
    out: Path,
    style: str = reproducing.DEFAULT_STYLE,
    language: Language = "en",
    replace: bool = False,
    json: bool = False,
) -> None:
    """Write all of a paper's figures and tables, and a report that sets its numbers beside ours.

    Parameters
    ----------
    study
        capture or racing.
    runs
        Your own runs; the bundled ones unless given.
    out
        A new or empty folder, or one that this command wrote before.
    style
        The journal's width and type; `figure --list` names them.
    language
        Of the figures' labels.
    replace
        Write even over files in the folder that you have edited.
    json
        Print the claims as JSON.
    """
    may_replace = Replace.ANYTHING if replace else Replace.REPRODUCIBLE
    written = reproducing.reproduce(
        study, out.expanduser(), runs, style.strip().lower(), language, may_replace
    )
    if json:
        print_json(written)
    else:
        for name, why in written["not_drawn"].items():
            print(f"{name} was not drawn: {why}")
        print(f"Wrote the figures and tables; open {written['report']}")


def _list(as_json: bool) -> None:
    filmstrip = "Several steps of an episode, in a row"
    if as_json:
        titles = {view.name: view.title for study in studies.all_studies() for view in study.views}
        print_json(titles | {FILMSTRIP: filmstrip})
        return
    for study in studies.all_studies():
        print(f"For a {study.name} run:")
        for view in study.views:
            title = f"{view.title} (a table)" if view.kind == "table" else view.title
            print(f"  {view.name:<23}{title}")
    print(f"For any run with pictures of its episodes:\n  {FILMSTRIP:<23}{filmstrip}")
    print(f"Styles: {', '.join(styles())}")


def _span(text: str | None) -> tuple[int, int] | None:
    steps = None if text is None else span_in(text)
    if steps and steps[0] == steps[1]:
        raise WorkbenchError(f"--span takes two steps, such as 5-10, and not {text!r}")
    return steps


def _widths(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise WorkbenchError(
            f"--widths takes a number for each panel, such as 2,1, and not {text!r}"
        ) from None
