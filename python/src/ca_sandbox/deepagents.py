"""A deepagents back end: `create_deep_agent(model, backend=CaSandboxBackend(box))`."""
from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
from deepagents.backends.sandbox import BaseSandbox

from . import Box, ExecResult, FileMissingError, FilePermissionError, IsFolderError, SandboxError
from ._shell import shell, shown

_CODES = {FileMissingError: "file_not_found", FilePermissionError: "permission_denied", IsFolderError: "is_directory"}
# The inherited file operations read their own answers from a command's output.
_MAX_OUTPUT = 16 << 20


def _response(result: ExecResult) -> ExecuteResponse:
    return ExecuteResponse(output=shown(result), exit_code=result.exit_code, truncated=result.truncated)


class CaSandboxBackend(BaseSandbox):
    """Works in a box, which stays the caller's to destroy. The repository is at /work/repo.

    The file operations that deepagents builds on execute need python3 in the box.
    """

    def __init__(self, box: Box) -> None:
        self.box = box

    @property
    def id(self) -> str:
        return self.box.id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        return _response(self.box.exec(shell(command), timeout=timeout or None, max_bytes=_MAX_OUTPUT))

    async def aexecute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        return _response(await self.box.aio.exec(shell(command), timeout=timeout or None, max_bytes=_MAX_OUTPUT))

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [self._upload(path, data) for path, data in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [self._download(path) for path in paths]

    def _upload(self, path: str, data: bytes) -> FileUploadResponse:
        if not path.startswith("/"):
            return FileUploadResponse(path=path, error="invalid_path")
        try:
            self.box.write_file(path, data)
        except SandboxError as error:
            return FileUploadResponse(path=path, error=_CODES.get(type(error), str(error)))
        return FileUploadResponse(path=path)

    def _download(self, path: str) -> FileDownloadResponse:
        if not path.startswith("/"):
            return FileDownloadResponse(path=path, error="invalid_path")
        try:
            return FileDownloadResponse(path=path, content=self.box.read_file(path))
        except SandboxError as error:
            return FileDownloadResponse(path=path, error=_CODES.get(type(error), str(error)))
