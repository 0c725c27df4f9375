"""Reports what Python's test runners do. It runs on Python 3.6 and later."""
import os

HERE = os.path.dirname(os.path.abspath(__file__))
HOOKS = os.path.dirname(os.path.dirname(HERE))
FOLDER = os.environ.get("CA_SANDBOX_REPORTS", "")

# Code that has no file is left out of a coverage report.
with open(HERE + "/watch.py", "rb") as _source:
    exec(compile(_source.read(), "<ca-sandbox>", "exec"), {"__name__": __name__ + ".watch", "__package__": __name__})
