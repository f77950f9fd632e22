"""Worker processes that start at once, as forks of a server that has imported the libraries.

The program's own workers are new interpreters, which spend seconds on importing torch and numba.
Commands that a test runs as programs still start those, and so do tests that are marked
`cold_workers`.
"""

import os
from contextlib import chdir
from functools import cache
from multiprocessing import forkserver, reduction
from multiprocessing.context import ForkServerContext, ForkServerProcess
from pathlib import Path
from unittest.mock import patch

_FIRST_ENVIRONMENT = dict(os.environ)


class WarmProcess(ForkServerProcess):
    """A fork that gets the test's environment variables and output, as a new interpreter would."""

    def __getstate__(self):
        outputs = {number: reduction.DupFd(number) for number in (1, 2)}
        return vars(self) | {"environment": dict(os.environ), "outputs": outputs}

    def run(self):
        os.environ.clear()
        os.environ.update(self.environment)
        for number, output in self.outputs.items():
            os.dup2(copy := output.detach(), number)
            os.close(copy)
        super().run()


class WarmContext(ForkServerContext):
    Process = WarmProcess


@cache
def warm_context():
    """Start the server, apart from the settings of the present test, and return its context."""
    forkserver.set_forkserver_preload(["tests.warm_server"])
    with chdir(Path(__file__).parents[1]), patch.dict(os.environ, _FIRST_ENVIRONMENT, clear=True):
        forkserver.ensure_running()
    return WarmContext()
