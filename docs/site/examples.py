"""A griffe extension, so that the API reference shows a docstring's example as code."""

import re
from typing import Any

import griffe


class ExamplesAsCode(griffe.Extension):
    """griffe reads a section "Examples" as Python, but a section "Example" as Markdown."""

    def on_instance(self, *, obj: griffe.Object, **others: Any) -> None:
        if obj.docstring:
            obj.docstring.value = re.sub(r"(?m)^Example:$", "Examples:", obj.docstring.value)
