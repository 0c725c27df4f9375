"""ask.py FOLDER BACKEND FILE writes what a backend needs for an editable build."""
import functools
import importlib
import os
import shutil
import sys
import tempfile
from typing import List

folder, backend, answer = sys.argv[1:]
# Whatever the backend writes stays out of the repository.
os.chdir(tempfile.mkdtemp())
shutil.copy(os.path.join(folder, "pyproject.toml"), ".")
try:
    module, _, attributes = backend.partition(":")
    hooks = functools.reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))
    needs: List[str] = getattr(hooks, "get_requires_for_build_editable", list)()
except (Exception, SystemExit):
    # It cannot tell without the source. These are what backends commonly ask for.
    needs = ["editables", "wheel"]
with open(answer, "w") as out:
    out.writelines(need + "\n" for need in needs)
