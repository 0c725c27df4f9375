"""Listens to the result of the outermost unittest suite, whichever runner made it. Django's is one."""
import functools
import os
import sys
import traceback
from time import perf_counter
from typing import Any, Callable, Dict

from .report import Report, hide

OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}
REASONS = {"addUnexpectedSuccess": "passed, and was expected to fail", "addExpectedFailure": "expected to fail"}


def file_of(test: Any) -> str:
    if type(test).__name__ == "_SubTest":
        test = test.test_case
    module = type(test).__module__
    if hasattr(test, "_dt_test"):
        return str(test._dt_test.filename or "")
    if module == "unittest.loader":  # it stands for a module that was not imported
        for folder in sys.path:
            file = os.path.abspath(os.path.join(folder, *test._testMethodName.split("."))) + ".py"
            if os.path.isfile(file):
                return file
        return ""
    if module == "unittest.suite":  # "setUpClass (module.Class)"
        module = test.id().partition("(")[2].rstrip(")")
        module = module if module in sys.modules else module.rpartition(".")[0]
    return str(getattr(sys.modules.get(module), "__file__", None) or "")


class Listener:
    def __init__(self) -> None:
        self.report = Report("unittest")
        self.began = perf_counter()
        self.within = False  # one method of a result may call another

    def wrap(self, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def heard(test: Any, *args: Any, **options: Any) -> Any:
            if self.within:
                return method(test, *args, **options)
            self.within = True
            try:
                self.add(name, test, *args, *options.values())
                return method(test, *args, **options)
            finally:
                self.within = False

        return heard

    def add(self, method: str, test: Any, *args: Any) -> None:
        if method == "addSubTest":
            if args[1] is None:
                return
            test, args = args[0], args[1:]
        file, text = file_of(test), REASONS.get(method, "")
        function = getattr(type(test), getattr(test, "_testMethodName", ""), None)
        code = getattr(function, "__code__", None)
        line = code.co_firstlineno if code and code.co_filename == file else 0
        if method == "addSkip":
            text = str(args[0])
        elif not text and args and isinstance(args[0], tuple):
            kind, error, trace = args[0]
            text = "".join(traceback.format_exception_only(kind, error))
            for frame, number in traceback.walk_tb(trace):
                if frame.f_code.co_filename == file:
                    line = number
        name = test.id() if hasattr(test, "id") else str(test)
        began, self.began = self.began, perf_counter()
        description = getattr(getattr(test, "test_case", test), "_testMethodDoc", None)
        if isinstance(description, str) and description.strip():
            self.report.write("alias", name=description.strip().splitlines()[0])
        self.report.write(OUTCOMES[method], file, line, self.began - began, str(name), text)


def hiding(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def hidden(*args: Any, **options: Any) -> Any:
        hide()
        return function(*args, **options)

    return hidden


def hook(unittest: Any) -> None:
    call = unittest.BaseTestSuite.__call__

    def call_hooked(suite: Any, *args: Any, **options: Any) -> Any:
        if Report.busy or not args or not hasattr(args[0], "__dict__"):
            return call(suite, *args, **options)
        hide()
        Report.busy, result, listener = True, args[0], Listener()
        before: Dict[str, Any] = {name: vars(result)[name] for name in OUTCOMES if name in vars(result)}
        for name in OUTCOMES:
            if hasattr(result, name):
                setattr(result, name, listener.wrap(name, getattr(result, name)))
        try:
            returned = call(suite, *args, **options)
            listener.report.write("end")
            return returned
        finally:
            Report.busy = False
            for name in OUTCOMES:
                vars(result).pop(name, None)
            vars(result).update(before)

    unittest.BaseTestSuite.__call__ = call_hooked
    # A test's module may copy the environment as it is imported.
    for name in ("discover", "loadTestsFromName"):
        setattr(unittest.TestLoader, name, hiding(getattr(unittest.TestLoader, name)))
