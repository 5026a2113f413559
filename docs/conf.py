"""Sphinx's settings. `make docs` builds the manual into build/docs."""

import sys
from pathlib import Path

import texloom

sys.path.insert(0, str(Path(__file__).parent / "_site"))

project = "texloom"
release = texloom.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "navigation",
    "generated",
]

myst_heading_anchors = 4
smartquotes_action = "D"  # dashes, which autodoc writes, but neither quotes nor ellipses
highlight_language = "pycon"
default_role = "py:obj"

autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
autodoc_inherit_docstrings = False
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"
maximum_signature_line_length = 120

html_theme = "furo"
html_title = "texloom"
html_static_path = ["_site/style.css"]
html_css_files = ["style.css"]
html_copy_source = False
html_show_copyright = False
html_theme_options = {
    "light_css_variables": {"color-brand-primary": "#1f5f8b", "color-brand-content": "#1f5f8b"},
    "dark_css_variables": {"color-brand-primary": "#7cb8e0", "color-brand-content": "#7cb8e0"},
}
copybutton_exclude = ".linenos, .gp, .go"
