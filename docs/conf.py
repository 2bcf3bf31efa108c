"""Sphinx's settings, for `make docs`."""

from pathlib import Path

project = "rankstream"
extensions = [
    "breathe",
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinxcontrib.mermaid",
]
html_theme = "furo"
html_title = project
html_show_copyright = False
default_role = "literal"  # Docstrings put code in single backquotes.
myst_heading_anchors = 3
myst_fence_as_directive = ["mermaid"]
autodoc_default_options = {"members": True, "undoc-members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
napoleon_use_ivar = True
breathe_projects = {project: str(Path(__file__).parent.parent / "build/docs-xml")}
breathe_default_project = project
