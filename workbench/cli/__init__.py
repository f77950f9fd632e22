"""The `workbench` command: parsing and printing only."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from workbench.cli.signals import interruptible
from workbench.core.errors import WorkbenchError
from workbench.core.garbage import collect_garbage_rarely


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # the command has this process to itself
        collect_garbage_rarely()
        atexit.register(gc.freeze)  # or Python's last collections take up to a second
    gc.disable()  # importing makes many objects and no garbage
    from cyclopts import CycloptsError

    from workbench.cli.app import app
    from workbench.runs.trust import trust_within

    gc.enable()
    if isinstance(sys.stdout, io.TextIOWrapper):  # what is piped to a file must read back anywhere
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    given = sys.argv[1:] if arguments is None else list(arguments)
    others = [word for word in given if word != "--trust"]  # which any command takes
    try:
        with interruptible(), trust_within(None if others != given else []):
            app(others, exit_on_error=False, print_error=False, result_action="return_value")
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    except (WorkbenchError, CycloptsError) as error:
        print(getattr(error, "details", ""), end="", file=sys.stderr)
        one_line = " ".join(str(error).splitlines())
        print("workbench:", one_line.replace("   --", "\n  --"), file=sys.stderr)  # but for choices
        return 2
    return 0
