"""ask_setup.py FILE runs the setup.py of this folder as far as its setup call, and writes its requirements to FILE.

Most of the source is not here, nor are its build's requirements. A mock stands in for each module that is missing,
and a file that is missing reads as empty.
"""
import builtins
import importlib.machinery
import io
import os
import re
import runpy
import sys
from typing import Any, Iterator
from unittest.mock import MagicMock

import setuptools

FOR_TESTS = re.compile(r"(?i)(^|[-_.])(dev(el(op(ment)?)?)?|tests?|testing)?($|[-_.])")


class Mocks:
    def find_spec(self, name: str, *_: object) -> Any:
        frame: Any = sys._getframe(1)
        while "importlib" in frame.f_code.co_filename:
            frame = frame.f_back
        # A library that tries an import has its own way without it.
        if os.path.abspath(frame.f_code.co_filename).startswith(os.getcwd() + os.sep):
            loader: Any = self
            return importlib.machinery.ModuleSpec(name, loader, is_package=True)
        return None

    def create_module(self, _: object) -> object:
        return MagicMock(__version__="9999")

    def exec_module(self, _: object) -> None:
        pass


def open_or_empty(file: Any, mode: str = "r", *args: Any, real: Any = open, **options: Any) -> Any:
    try:
        return real(file, mode, *args, **options)
    except FileNotFoundError:
        return io.BytesIO() if "b" in mode else io.StringIO()


def lines(value: Any) -> Iterator[str]:
    for line in value.splitlines() if isinstance(value, str) else value or []:
        if isinstance(line, str) and re.match(r"\s*\w", line):
            yield line.partition(" #")[0].strip()


def setup(**given: Any) -> None:
    needs = [*lines(given.get("install_requires")), *lines(given.get("tests_require"))]
    for key, extra in dict(given.get("extras_require") or {}).items():
        name, _, marker = key.partition(":")
        if FOR_TESTS.search(name):
            needs += [f"{line} ; {marker}" if marker and ";" not in line else line for line in lines(extra)]
    own = re.compile(re.sub(r"[-_.]+", "[-_.]+", str(given.get("name"))) + r"\s*($|[\[<>=;])", re.IGNORECASE)
    with open(answer, "w") as out:
        out.writelines(need + "\n" for need in needs if not own.match(need))
    os._exit(0)


answer = sys.argv[1]
setuptools.setup = __import__("distutils.core").core.setup = setup
builtins.open = io.open = open_or_empty
sys.meta_path.append(Mocks())
sys.argv, sys.path[0:0] = ["setup.py", "egg_info"], [os.getcwd()]
runpy.run_path(os.path.abspath("setup.py"), run_name="__main__")
sys.exit("setup.py did not call setup")
