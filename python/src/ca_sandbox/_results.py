"""The results, whose fields are the keys of the command line's JSON."""
import dataclasses
import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")
Status = Literal["passed", "failed", "no-tests", "error"]


@dataclass(frozen=True)
class ExecResult:
    exit_code: int
    """The command's own; 124 after a timeout, and 130 after a cancel from elsewhere."""
    stdout: str
    stderr: str
    duration_ms: int
    truncated: bool
    notice: str = ""
    """What the box had to do with the command's end, for people."""
    timed_out: bool = False
    aborted: bool = False
    overflowed: bool = False
    oom_killed: bool = False
    disk_exceeded: bool = False
    denied_hosts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Job:
    job: str
    command: list[str]
    state: Literal["running", "exited", "cancelled", "timed-out"]
    started: str
    exit_code: int | None = None


@dataclass(frozen=True)
class Discarded:
    count: int
    discarded: list[str]
    """The first 100 paths."""


@dataclass(frozen=True)
class Counts:
    passed: int
    failed: int
    skipped: int


@dataclass(frozen=True)
class TestCase:
    __test__ = False  # for pytest, in a module that imports it

    name: str
    status: Literal["passed", "failed", "skipped"]
    duration_ms: int
    message: str = ""
    file: str = ""
    line: int = 0


@dataclass(frozen=True)
class Suite:
    dir: str
    command: str
    status: Status
    exit_code: int
    duration_ms: int
    counts: Counts
    output: str
    runners: list[str] = field(default_factory=list)
    tests: list[TestCase] = field(default_factory=list)
    failed_step: str = ""
    timed_out: bool = False


@dataclass(frozen=True)
class LeftOut:
    path: str
    reason: str
    ours: bool


@dataclass(frozen=True)
class TestResult:
    __test__ = False

    status: Status
    counts: Counts
    suites: list[Suite] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[TestCase]:
        return [test for suite in self.suites for test in suite.tests if test.status == "failed"]


def reader(kind: type[T]) -> Callable[[Any], T]:
    """Returns what makes a result, or a list of them, from its JSON."""
    return _reader(kind)  # type: ignore[arg-type,unused-ignore]


@functools.cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    if get_origin(kind) is list:
        item = _reader(get_args(kind)[0])
        return lambda values: [item(value) for value in values or []]
    if not (isinstance(kind, type) and dataclasses.is_dataclass(kind)):
        return lambda value: value
    kinds = get_type_hints(kind)
    parts = [(name, re.sub("_(.)", lambda m: m[1].upper(), name), _reader(kinds[name])) for name in kinds]
    return lambda keys: kind(**{name: read(keys[key]) for name, key, read in parts if key in keys})
