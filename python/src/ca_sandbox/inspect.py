"""An Inspect sandbox environment: `Task(sandbox=("ca_sandbox", "path/or/url"))`."""
import asyncio
import tempfile
from typing import Any, Literal, overload

from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
    sandboxenv,
)
from pydantic import BaseModel, ConfigDict

from . import AsyncBox, IsFolderError, NotFoundError, TooLargeError, UnavailableError, acreate


class Config(BaseModel):
    """A source, and any other option of ca_sandbox.create. With no source, a box starts empty."""

    model_config = ConfigDict(extra="allow", frozen=True)
    source: str | None = None

    def __hash__(self) -> int:  # Inspect groups samples by their config, and an option may be a list
        return hash(self.model_dump_json())


def _check(user: str | None) -> None:
    if user not in (None, "sbx", "1000", "1000:1000"):
        raise SandboxUserUnsupportedError(f"a box runs all as its one user, sbx, and never as {user}")


@sandboxenv(name="ca_sandbox")
class CaSandboxEnvironment(SandboxEnvironment):
    def __init__(self, box: AsyncBox) -> None:
        super().__init__()
        self.box = box
        """For a scorer: `await sandbox().as_type(CaSandboxEnvironment).box.diff()`."""

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BaseModel:
        return Config(**config)

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str],
    ) -> dict[str, SandboxEnvironment]:
        options: dict[str, Any] = config.model_dump() if isinstance(config, BaseModel) else {"source": config}
        with tempfile.TemporaryDirectory(prefix="empty-") as empty:
            return {"default": cls(await acreate(options.pop("source", None) or empty, **options))}

    @classmethod
    async def sample_cleanup(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        await asyncio.gather(*(env.as_type(cls).box.destroy() for env in environments.values()))

    async def exec(
        self, cmd: list[str], input: str | bytes | None = None, cwd: str | None = None,
        env: dict[str, str] | None = None, user: str | None = None, timeout: int | None = None,
        timeout_retry: bool = True, concurrency: bool = True,
    ) -> ExecResult[str]:
        """A command is never tried again, whatever timeout_retry says."""
        _check(user)
        try:
            result = await self.box.exec(cmd, stdin=input or b"", cwd=cwd, env=env, timeout=timeout or None,
                                         max_bytes=SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE, keep_tail=True)
        except (NotFoundError, UnavailableError) as error:
            raise SandboxUnavailableError(str(error)) from error
        if result.timed_out:
            raise SandboxTimeoutError("the command timed out", result.stdout + result.stderr, reason="command")
        refusal = result.stdout + result.stderr
        if result.exit_code == 126 and "permission denied" in refusal.lower() and cmd[0] in refusal:
            raise PermissionError(refusal)
        stderr = f"{result.stderr}\n{result.notice}" if result.notice else result.stderr
        return ExecResult(result.exit_code == 0, result.exit_code, result.stdout, stderr)

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        _check(user)
        # Our own write would replace a read-only file.
        if (await self.box.exec(["sh", "-c", '[ -f "$0" ] && [ ! -w "$0" ]', file])).exit_code == 0:
            raise PermissionError(f"{file} is read-only")
        await self.box.write_file(file, contents)

    @overload
    async def read_file(self, file: str, text: Literal[True] = True, *, user: str | None = None) -> str: ...

    @overload
    async def read_file(self, file: str, text: Literal[False], *, user: str | None = None) -> bytes: ...

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        _check(user)
        try:
            data = await self.box.read_file(file, max_bytes=SandboxEnvironmentLimits.MAX_READ_FILE_SIZE)
        except TooLargeError as error:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None) from error
        except IsFolderError as error:
            raise IsADirectoryError(f"{file} is a directory") from error
        return data.decode() if text else data

    def default_polling_interval(self) -> float:
        return 0.2
