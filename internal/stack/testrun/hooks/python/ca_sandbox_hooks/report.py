"""Writes the records that records.go reads."""
import os

from . import FOLDER, HOOKS

# Tests replace these, by mocks and by fake file systems.
_SYSTEM = (os.open, os.write, os.close, os.getpid)


def hide() -> None:
    """Takes the hooks out of the environment: whatever the tests start is no part of the suite."""
    for name in ("CA_SANDBOX_REPORTS", "CA_SANDBOX_HOOKS"):
        os.environ.pop(name, None)
    for name, gap in (("PATH", ":"), ("PYTHONPATH", ":"), ("NODE_OPTIONS", " ")):
        if HOOKS in os.environ.get(name, ""):
            os.environ[name] = gap.join(part for part in os.environ[name].split(gap) if HOOKS not in part)
            if not os.environ[name]:
                del os.environ[name]


class Report:
    """One run of a runner. While it is busy, other runs in the process are the tests' own."""

    busy = False

    def __init__(self, runner: str) -> None:
        self.pid = os.getpid()
        self.pending = b""
        self.path = f"{FOLDER}/{os.urandom(8).hex()}.records"
        self.write("begin", os.getcwd(), name=runner)

    def write(
        self, kind: str, file: str = "", line: int = 0, seconds: float = 0, name: str = "", text: str = ""
    ) -> None:
        open_file, write, close, getpid = _SYSTEM
        if getpid() != self.pid:
            return
        fields = (kind, file, str(line), f"{seconds * 1000:.3f}", name[:1024], text[:4096])
        record = "\t".join(field.replace("\t", " ").replace("\n", "\v") for field in fields) + "\n"
        self.pending += record.encode("utf-8", "replace")
        try:
            descriptor = open_file(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                self.pending = self.pending[write(descriptor, self.pending) :]
            finally:
                close(descriptor)
        except OSError:
            pass  # a test may have taken the rights or the descriptors for now
