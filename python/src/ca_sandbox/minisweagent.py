"""A mini-swe-agent environment: `environment_class: ca_sandbox.minisweagent.CaSandboxEnvironment`."""
import os
from typing import Any

from minisweagent.exceptions import Submitted
from pydantic import BaseModel

from . import create
from ._shell import shell, shown

_SUBMIT = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


class Config(BaseModel):
    source: str = "."
    options: dict[str, Any] = {}
    """Those of ca_sandbox.create."""
    cwd: str = "/work/repo"
    env: dict[str, str] = {}
    forward_env: list[str] = []
    """Names of our own variables, for each command. They are never serialized."""
    timeout: int = 30


class CaSandboxEnvironment:
    def __init__(self, **config: Any) -> None:
        self.config = Config(**config)
        self.box = create(self.config.source, **self.config.options)

    def execute(self, action: dict[str, Any], cwd: str = "", *, timeout: int | None = None) -> dict[str, Any]:
        env = {name: os.environ[name] for name in self.config.forward_env if name in os.environ} | self.config.env
        timeout = timeout or self.config.timeout
        result = self.box.exec(shell(action.get("command", "")), cwd=cwd or self.config.cwd, env=env, timeout=timeout,
                               max_bytes=16 << 20)
        first, _, submission = result.stdout.lstrip().partition("\n")
        problem = f"The command timed out after {timeout} seconds." if result.timed_out else ""
        if result.truncated:  # half a patch is never submitted
            problem = problem or "The output was cut after 16 MiB."
        elif first.strip() == _SUBMIT and result.exit_code == 0:
            extra = {"exit_status": "Submitted", "submission": submission}
            raise Submitted({"role": "exit", "content": submission, "extra": extra})
        return {"output": shown(result), "returncode": result.exit_code, "exception_info": problem}

    def get_template_vars(self, **more: Any) -> dict[str, Any]:
        """The system is the box's, whatever the host is."""
        if not hasattr(self, "_system"):
            answers = self.box.exec(["sh", "-c", "uname -s; uname -n; uname -r; uname -v; uname -m"]).stdout.split("\n")
            self._system = dict(zip(["system", "node", "release", "version", "machine"], answers, strict=False))
        return {**self.config.model_dump(), **self._system, **more}

    def serialize(self) -> dict[str, Any]:
        kind = f"{type(self).__module__}.{type(self).__name__}"
        return {"info": {"config": {"environment": self.config.model_dump(mode="json"), "environment_type": kind}}}

    def cleanup(self) -> None:
        self.box.destroy()

    def __del__(self) -> None:
        """The framework's batch runs drop an environment, and never call cleanup."""
        if hasattr(self, "box") and not self.config.options.get("keep"):
            self.box._destroy().start()
