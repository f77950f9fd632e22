"""The examples in the docstrings, and the notebook in the docs."""

import doctest
import inspect
import linecache
from importlib import import_module

import numpy as np
import pytest

import workbench
from tests.support import ROOT

MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "workbench").rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.slow
@pytest.mark.parametrize("name", MODULES)
def test_a_modules_examples_give_what_they_show(name):
    names = {"workbench": workbench, "lab": workbench.lab, "np": np}
    linecache.clearcache()  # or doctest looks at each file in it again for every docstring
    failed, tried = doctest.testmod(import_module(name), extraglobs=names, report=False)
    assert tried
    assert not failed


def test_each_public_function_has_an_example():
    public = [
        getattr(module, name) for module in (workbench, workbench.lab) for name in module.__all__
    ]
    methods = [*vars(workbench.Run).items(), ("from_forward", workbench.TorchPolicy.from_forward)]
    public += [member for name, member in methods if not name.startswith("_")]
    functions = filter(inspect.isroutine, public)
    assert [function.__name__ for function in functions if ">>> " not in function.__doc__] == []


@pytest.mark.slow
def test_the_notebook_goes_from_a_pytorch_model_to_a_steering_plot(tmp_path):
    import nbformat
    from nbclient import NotebookClient

    (folder := tmp_path / "notebook").mkdir()
    notebook = nbformat.read(ROOT / "docs/notebook.ipynb", 4)
    NotebookClient(notebook, timeout=300).execute(cwd=str(folder))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    *results, plot = [output.data for output in outputs if output.output_type == "execute_result"]
    assert [result["text/plain"].partition(":")[0] for result in results] == [
        "<MemoryResult shown",
        "<DecodingResult shown",
        "<SteeringResult shown",
    ]
    assert "Changing cue in the state moves" in results[-1]["text/html"]
    assert "image/png" in plot
    assert list(folder.iterdir()) == []
