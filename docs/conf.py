"""The manual as a site: `python3 run.py docs`. Nothing is fetched, in the build or by the pages."""

import sys
from pathlib import Path

import harda

sys.path.insert(0, str(Path(__file__).parent))

project, release = "harda", harda.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "generate_reference"]
default_role = "literal"  # docstrings mark code with single backticks, as the pages do
smartquotes = False  # which would turn --out into a dash
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types, with their shapes
autodoc_inherit_docstrings = False
napoleon_use_ivar = True
napoleon_use_rtype = False
html_theme = "furo"
html_title = "harda"
html_show_copyright = False
html_copy_source = False
