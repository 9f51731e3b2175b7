"""Sphinx settings. `make docs` builds the manual and the API reference into target/docs."""

import leveret as lv

project = "leveret"
release = lv.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]
default_role = "literal"
# Headings get the anchors that a git host gives them, so one link works in both places.
myst_heading_anchors = 4
# Dashes in flags must stay as typed.
smartquotes = False

# The docstrings state the types in words, and each member has its own entry.
autodoc_typehints = "none"
numpydoc_show_class_members = False

html_theme = "furo"
html_title = f"leveret {release}"
html_show_copyright = False
