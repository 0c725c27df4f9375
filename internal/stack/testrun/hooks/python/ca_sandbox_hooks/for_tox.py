"""tox and nox choose their commands' variables, so the hooks are put back in each."""
import functools
import os
import subprocess
from types import ModuleType
from typing import Any

from . import FOLDER, HOOKS


def hook(_: ModuleType) -> None:
    start = subprocess.Popen.__init__

    @functools.wraps(start)
    def start_hooked(self: Any, *args: Any, **options: Any) -> None:
        if options.get("env") is not None and "CA_SANDBOX_REPORTS" in os.environ:
            env = options["env"] = dict(options["env"], CA_SANDBOX_REPORTS=FOLDER)
            if not env.get("PYTHONPATH", "").startswith(HOOKS):
                env["PYTHONPATH"] = ":".join(filter(None, (HOOKS + "/python", env.get("PYTHONPATH"))))
        start(self, *args, **options)

    subprocess.Popen.__init__ = start_hooked  # type: ignore[method-assign]
