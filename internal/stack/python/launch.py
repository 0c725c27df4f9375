"""launch.py TOOL ARGUMENT... runs a tool that has no setting for a mirror, or for being offline."""
import os
import pathlib
import runpy
import socket
import sys
import urllib.parse
from typing import Callable, Optional


def use_nearest_environment() -> None:
    """A box's VIRTUAL_ENV is the outermost project's, and the tools would take it for every project."""
    if os.environ.get("VIRTUAL_ENV") != os.path.realpath("/deps/python"):
        return
    here = pathlib.Path.cwd()
    for venv in (folder / ".venv" for folder in [here, *here.parents]):
        if venv.is_dir():
            os.environ["VIRTUAL_ENV"] = str(venv)
            os.environ["PATH"] = str(venv / "bin") + os.pathsep + os.environ["PATH"]
            return


def refuse_lookups() -> None:
    """The tools try again for many seconds after an OSError."""
    look_up: Callable[..., object] = socket.getaddrinfo

    def refuse(host: Optional[str], *args: object, **kwargs: object) -> object:
        try:
            return look_up(host, *args, **kwargs)
        except socket.gaierror:
            raise RuntimeError("Network connectivity is disabled, so %s cannot be reached" % host) from None

    socket.getaddrinfo = refuse  # type: ignore[assignment]


def mirror_poetry(url: str) -> None:
    """A source in pyproject.toml would make the lockfile stale, so this takes the default index's place."""
    from poetry.repositories import legacy_repository, pypi_repository

    class Mirror(legacy_repository.LegacyRepository):
        def __init__(self, *args: object, **kwargs: object) -> None:
            super().__init__("PyPI", url, **{key: kwargs[key] for key in ("config", "disable_cache") if key in kwargs})

        def package(self, *args: object, **kwargs: object) -> object:
            found = super().package(*args, **kwargs)
            found._source_type = found._source_url = found._source_reference = None
            return found

    pypi_repository.PyPiRepository = Mirror


def report_tests() -> None:
    """-I keeps out the hooks of `sandbox test`, which the tool has to hand on to its commands."""
    for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep):
        if os.path.isdir(os.path.join(folder, "ca_sandbox_hooks")):
            sys.path.insert(0, folder)
            __import__("ca_sandbox_hooks.watch")
            sys.path.remove(folder)
            return


del sys.argv[0]
tool, mirror, offline = sys.argv[0], os.environ.get("PIP_INDEX_URL"), os.environ.get("PIP_NO_INDEX")
use_nearest_environment()
if tool == "tox":
    report_tests()
if offline:
    refuse_lookups()
    if tool == "pdm":
        os.environ.setdefault("PDM_PYPI_URL", "file:///deps/wheels/simple")
elif mirror and tool == "poetry":
    mirror_poetry(mirror)
elif mirror and tool == "pdm":
    os.environ.setdefault("PDM_PYPI_URL", mirror)
    if urllib.parse.urlsplit(mirror).netloc.rpartition("@")[2] in os.environ.get("PIP_TRUSTED_HOST", "").split():
        os.environ.setdefault("PDM_PYPI_VERIFY_SSL", "false")  # its only way to accept plain HTTP
try:
    runpy.run_module(tool, run_name="__main__", alter_sys=True)
except BaseException as end:
    # Pipenv looks for packages in another process, and PDM in a folder. Both would blame the package.
    failed = not isinstance(end, SystemExit) or bool(end.code)
    resolves = sys.argv[1:2] in (["add"], ["install"], ["lock"], ["update"], ["upgrade"])
    if offline and tool in ("pdm", "pipenv") and failed and resolves:
        print("Network connectivity is disabled, so no index was asked", file=sys.stderr)
    raise
