"""Study 1: object capture. Importing this registers `workbench/ObjectCapture-v0` with Gymnasium."""

import workbench.core.own_tasks  # noqa: F401
