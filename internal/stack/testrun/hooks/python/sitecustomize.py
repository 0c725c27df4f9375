"""Starts the hooks, leaves no trace on sys.path, and gives way to the sitecustomize that this one hides."""
import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
# CTest and Meson report the tests that they start.
_within = "CTEST_INTERACTIVE_DEBUG_MODE" in os.environ or "MESON_TEST_ITERATION" in os.environ
if sys.version_info >= (3, 6) and os.environ.get("CA_SANDBOX_REPORTS") and not _within:
    __import__("ca_sandbox_hooks")
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _here]
_ours = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    sys.modules["sitecustomize"] = _ours
    if "sitecustomize" not in str(error):
        raise
