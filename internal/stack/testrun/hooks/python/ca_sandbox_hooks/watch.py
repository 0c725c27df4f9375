"""Hooks each runner when it is imported. Every Python process loads this, so it imports little."""
import sys

from . import HERE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# The module of ours whose hook() takes each of these.
WATCHED = {"_pytest.config": "for_pytest", "unittest": "for_unittest", "tox": "for_tox", "nox": "for_tox"}


def load_own(name: str) -> "ModuleType":
    """Imports a module of ours with no trace of its file."""
    full_name = f"{__package__}.{name}"
    if full_name not in sys.modules:
        module = type(sys)(full_name)
        module.__package__ = __package__
        with open(f"{HERE}/{name}.py", "rb") as source:
            exec(compile(source.read(), "<ca-sandbox>", "exec"), vars(module))
        sys.modules[full_name] = module
    return sys.modules[full_name]


class Watcher:
    def __init__(self) -> None:
        self.busy = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name not in WATCHED or self.busy:
            return None
        from importlib import util

        self.busy = True
        try:
            spec = util.find_spec(name)
        finally:
            self.busy = False
        if spec is None or spec.loader is None or not hasattr(spec.loader, "exec_module"):
            return spec
        loader, load = spec.loader, spec.loader.exec_module

        def load_and_hook(module: "ModuleType") -> None:
            vars(loader).pop("exec_module", None)
            load(module)
            if module.__name__ in WATCHED:
                load_own("report")
                load_own(WATCHED.pop(module.__name__)).hook(module)

        if not isinstance(loader, type):
            vars(loader)["exec_module"] = load_and_hook
        return spec


sys.meta_path.insert(0, Watcher())
