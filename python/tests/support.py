"""What the tests share. They need Docker, and the program in the wheel or at CA_SANDBOX_BINARY."""
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

WRONG, RIGHT = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
CHECKS = """import unittest
from add import add

class Add(unittest.TestCase):
    def test_sum(self): self.assertEqual(add(2, 3), 5)
    def test_zero(self): self.assertEqual(add(0, 0), 0)
"""
MEND = "sed -i 's/a - b/a + b/' add.py"


@contextmanager
def planted() -> Iterator[Path]:
    """A repository with a bug, which installs nothing."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "add.py").write_text(WRONG)
        (folder / "test_add.py").write_text(CHECKS)
        (folder / ".gitignore").write_text("__pycache__\n")
        yield folder


def mends(folder: Path, patch: str) -> bool:
    """Whether the folder is untouched, and the patch is the fix."""
    before = (folder / "add.py").read_text()
    subprocess.run(["git", "apply"], input=patch, cwd=folder, text=True, check=True)
    return before == WRONG and (folder / "add.py").read_text() == RIGHT


def containers(box_id: str, *more: str) -> list[str]:
    listing = ["docker", "ps", "--quiet", "--filter", f"label=ca.sandbox.id={box_id}", *more]
    return subprocess.check_output(listing, text=True).split()


def eventually(happened: Callable[[], object]) -> None:
    deadline = time.monotonic() + 300
    while not happened():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
