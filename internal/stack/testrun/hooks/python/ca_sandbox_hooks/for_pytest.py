"""A plugin for the outermost pytest. xdist's workers report through it."""
import functools
from typing import Any, List

from .report import Report, hide


class Plugin:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.interrupted = False
        self.runs: List[Report] = []

    def run(self) -> Report:
        # Another plugin may collect before this one hears that the session has started.
        if not self.runs:
            self.runs.append(Report("pytest"))
        return self.runs[0]

    def pytest_sessionstart(self) -> None:
        self.run()

    def file(self, node: Any) -> str:
        root = getattr(self.config, "rootpath", None) or self.config.rootdir
        return f"{root}/{node.nodeid.split('::')[0]}"

    def pytest_deselected(self, items: Any) -> None:
        for file in {self.file(item) for item in items if hasattr(item, "nodeid")}:
            self.run().write("seen", file)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.add(report.outcome, report)
        elif report.nodeid.endswith(".py"):
            self.run().write("seen", self.file(report))

    def pytest_runtest_logreport(self, report: Any) -> None:
        subtest = type(report).__name__.lower() == "subtestreport"
        if subtest and report.skipped and not self.config.option.verbose:
            return  # as in pytest's own summary
        # Any other outcome is that of an attempt which is made again.
        if report.outcome in ("failed", "skipped") or report.passed and report.when == "call" and not subtest:
            self.add(report.outcome, report)

    def add(self, outcome: str, report: Any) -> None:
        file, why, name = self.file(report), report.longrepr, report.nodeid
        location = getattr(report, "location", None)
        line = location[1] + 1 if location and location[1] is not None and file.endswith(location[0]) else 0
        text = ""
        if outcome == "skipped":
            expected = "expected to fail: " + getattr(report, "wasxfail", "")
            text = str(why[2]) if isinstance(why, (tuple, list)) else expected
        elif outcome == "failed":
            whole = str(why)
            errors = [row[1:].strip() for row in whole.splitlines() if row.startswith("E  ")]
            text = getattr(getattr(why, "reprcrash", None), "message", "") or "\n".join(errors) or whole
            for row in whole.splitlines():
                parts = row.split(":", 2)
                if len(parts) == 3 and parts[1].isdigit() and parts[0].rpartition("/")[2] == file.rpartition("/")[2]:
                    line = int(parts[1])
            if getattr(report, "when", "") in ("setup", "teardown"):
                text = f"in {report.when}: {text}"
        if hasattr(report, "_sub_test_description"):
            name += " " + report._sub_test_description()
        self.run().write(outcome, file, line, getattr(report, "duration", 0), name, text)

    def pytest_keyboard_interrupt(self) -> None:
        self.interrupted = True

    def pytest_sessionfinish(self, session: Any) -> None:
        if not self.interrupted or session.testsfailed:
            self.run().write("end")


def hook(module: Any) -> None:
    get_config = getattr(module, "get_config", None)
    if get_config is None:  # before pytest 2.8; it then runs with no hook
        return

    @functools.wraps(get_config)
    def get_hooked_config(*args: Any, **options: Any) -> Any:
        config = get_config(*args, **options)
        if not Report.busy:
            Report.busy = True
            hide()
            config.add_cleanup(lambda: setattr(Report, "busy", False))
            config.pluginmanager.register(Plugin(config), "ca-sandbox")
        return config

    module.get_config = get_hooked_config
