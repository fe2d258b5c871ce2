"""Python imports this at start-up when `python -m cujit run` has put its folder on the path."""

import importlib.machinery
import importlib.util
import os
import sys

# A program may start the Python of another environment, which has no cujit.
if importlib.util.find_spec("cujit"):
    from cujit import patch_numba

    patch_numba()

# Run the sitecustomize that this one hides, if there is one.
_other_folders = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
_hidden = importlib.machinery.PathFinder.find_spec(__name__, _other_folders)
if _hidden and _hidden.loader:
    _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))
