"""Which format a file is in, by its contents, and the logs that it holds."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from workbench.core.errors import explain_os_errors
from workbench.core.files import read_text
from workbench.importers import NotALog, archives, events, json_logs, monitors, names
from workbench.importers.axes import running_count
from workbench.importers.logs import MOST_TEXT_MEBIBYTES, Log, LogTable
from workbench.importers.long_tables import runs_in
from workbench.importers.monitors import Monitor
from workbench.importers.sheets import read_text_table

_OTHER_FILES = {
    b"\x89HDF": "an HDF5 file with no episodes, such as Keras weights",
    b"\x93NUMPY": "a single numpy array, whose name must end in .npy",
    b"\x80": "a Python pickle, which could run code",
    b"\x89PNG": "a picture",
    b"\xff\xd8": "a picture",
    b"%PDF": "a PDF",
    b"\x1f\x8b": "a gzip archive, which must be unpacked first",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook, which must be saved as xlsx",
}
_UTF_16 = (b"\xff\xfe", b"\xfe\xff")  # reading it as text says to save it as UTF-8
_PYCMA_HEADER = re.compile(r'(?i)[\s"]*% *# *columns *= *"+([^"]*)"(.*)')
_PYCMA_COLUMNS = ("generation", "evaluations", "sigma", "axis ratio")
_PYCMA_OBJECTIVES = ("best ever", "best", "median", "worst")


def container_of(path: Path) -> str:
    """Return a file's kind: "zip", "events" or "text". Files of other kinds are refused."""
    if path.exists() and not path.is_file():
        raise NotALog(path, "not a plain file")
    with explain_os_errors(f"read {path}"), path.open("rb") as file:
        start = file.read(512)
    if not start:
        raise NotALog(path, "empty")
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    if events.is_event_file(start):
        return "events"
    for signature, what in _OTHER_FILES.items():
        if start.startswith(signature):
            raise NotALog(path, what)
    if b"\0" in start and not start.startswith(_UTF_16):
        raise NotALog(path, "binary data of a kind that we do not know")
    return "text"


def read_logs(path: Path) -> list[Log]:
    """Read a file as one log for each run in it."""
    found = read_file(path)
    return [monitors.merge_monitors([found])] if isinstance(found, Monitor) else found


def read_file(path: Path) -> list[Log] | Monitor:
    """Read a file's logs, or return a monitor file unmerged, to join its run's others."""
    container = container_of(path)
    if container == "events":
        return [events.read_events([path])]
    if container == "zip":
        logs = archives.read_archive(path)
    elif json_logs.is_json(text := read_text(path, MOST_TEXT_MEBIBYTES)):
        logs = [json_logs.read_json_log(path, text)]
        if len(logs[0].tables) > 1 or logs[0].kind == "sacred":
            return logs
    elif header := _PYCMA_HEADER.match(text):
        return [_read_pycma(path, text, header)]
    else:
        table, remarks = read_text_table(path, text)
        if monitor := monitors.as_monitor(table, text, remarks):
            return monitor
        logs = [Log(path, "csv", (table,), remarks=tuple(remarks))]
    return [run for log in logs for run in runs_in(_recognise_tool(log))]


def _recognise_tool(log: Log) -> Log:
    """Add to a log what its column names tell of the tool that wrote it."""
    (table,) = log.tables
    if list(map(names.tidy, table.numbers | table.texts)) == ["wall time", "step", "value"]:
        value = names.first_named(table.numbers | table.texts, ["value"]) or ""
        table = replace(table, from_trainer=True)
        return replace(log, kind="tensorboard", tables=(table,), usual_reward=value)
    if names.tools_reward(table.numbers) and log.kind != "evaluations":
        return replace(log, kind="progress", tables=(replace(table, from_trainer=True),))
    return log


def _read_pycma(path: Path, text: str, header: re.Match[str]) -> Log:
    if "bestever" not in header[1].lower():
        raise NotALog(path, "one of pycma's files other than fit.dat")
    known = (*_PYCMA_COLUMNS, *_PYCMA_OBJECTIVES)
    further = re.split(r"\s*[,;\t]\s*", header[1])[len(known) :]
    table, remarks = read_text_table(path, text, (*known, *further))
    columns = {
        name: 0 - column if name in _PYCMA_OBJECTIVES else column
        for name, column in table.numbers.items()
    }
    generations = columns.get("generation", np.zeros(0))
    if (restarts := np.diff(generations) < 0).any() and (generations[1:][restarts] == 1).all():
        columns["generation"] = running_count(generations)
        remarks.append("The search restarts, and its generations are counted on.")
    seed = re.search(r"(?i)seed=(\d{1,10})\b", header[2])
    return Log(
        path,
        "pycma",
        (LogTable(path, columns, table.texts, table.problems),),
        seed=int(seed[1]) if seed else None,
        usual_reward="median",
        remarks=(*remarks, "pycma minimises, so its objective values were negated."),
    )
