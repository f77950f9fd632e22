"""MkDocs hooks that give the site its pages, its menu and its API reference.

Each page has the same path on the site as in the repository, so its links work in both.
"""

import re
from importlib import import_module
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
PUBLISHED = (
    "*.md",
    "docs/*.md",
    "docs/*.ipynb",
    "docs/figures/*",
    "docs/tutorial/*",
    "resources/*.toml",
)
PUBLIC_MODULES = ("workbench", "workbench.lab", "workbench.studies.authoring")

Menu = list[dict[str, "str | Menu"]]


def on_config(config: MkDocsConfig) -> None:
    """Set the site's menu."""
    config.nav = [
        {"Overview": "README.md"},
        *menu_from_readme(),
        {"API": [{module: f"api/{module}.md"} for module in PUBLIC_MODULES]},
    ]


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Add the repository's pages and pictures, and a reference page for each public module."""
    for pattern in PUBLISHED:
        for path in sorted(ROOT.glob(pattern)):
            name = path.relative_to(ROOT).as_posix()
            files.append(File(name, str(ROOT), config.site_dir, config.use_directory_urls))
    for module in PUBLIC_MODULES:
        files.append(File.generated(config, f"api/{module}.md", content=reference_page(module)))


def menu_from_readme() -> Menu:
    """Return a section of the menu for each row of the table under the README's heading "Docs"."""
    table = (ROOT / "README.md").read_text("utf-8").partition("\n## Docs\n")[2]
    return [
        {heading: [{title: page} for title, page in re.findall(r"\[(.+?)\]\((.+?)\)", links)]}
        for heading, links in re.findall(r"(?m)^\| (.+?) \| (\[.*)", table)
    ]


def reference_page(module_name: str) -> str:
    """Return the Markdown that asks mkdocstrings to describe each public name of a module."""
    module = import_module(module_name)
    names = getattr(module, "__all__", [name for name in dir(module) if not name.startswith("_")])
    entries = [f"::: {module_name}.{name}" for name in names]
    only_docstring = "{members: false, show_root_heading: false, show_root_toc_entry: false}"
    introduction = f"::: {module_name}\n    options: {only_docstring}"
    return "\n\n".join([f"# {module_name}", introduction, *entries])
