"""Run a repository that you do not trust in a throwaway, locked-down Docker container.

    with ca_sandbox.create("path/or/url") as box:
        print(box.exec(["npm", "test"]).exit_code)

Whatever comes out of a box, the text of errors included, is untrusted.
"""
from ._box import AsyncBox, Box, CreateOptions, acreate, aopen, create, open
from ._errors import (
    FileMissingError,
    FilePermissionError,
    IncompleteError,
    InvalidError,
    IsFolderError,
    NotFoundError,
    SandboxError,
    TooLargeError,
    UnavailableError,
    UnsupportedError,
)
from ._results import Counts, Discarded, ExecResult, Job, LeftOut, Suite, TestCase, TestResult

__all__ = [
    "AsyncBox", "Box", "Counts", "CreateOptions", "Discarded", "ExecResult", "FileMissingError", "FilePermissionError",
    "IncompleteError", "InvalidError", "IsFolderError", "Job", "LeftOut", "NotFoundError", "SandboxError", "Suite",
    "TestCase", "TestResult", "TooLargeError", "UnavailableError", "UnsupportedError", "acreate", "aopen", "create",
    "open",
]
