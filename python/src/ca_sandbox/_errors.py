class SandboxError(Exception):
    """A call that could not be carried out. A command that fails or times out is a result, and no error."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(f"{message}\nhint: {hint}" if hint else message)
        self.hint = hint
        """The next step, if one is known. It names an option by the command line's flag."""


class InvalidError(SandboxError, ValueError):
    """A mistake in the options or the environment."""


class NotFoundError(SandboxError):
    """There is no such box."""


class UnsupportedError(SandboxError):
    """The provider cannot do or enforce that."""


class UnavailableError(SandboxError):
    """Docker cannot be used, or the program has ended. A command that was under way is not run again."""


class IncompleteError(SandboxError):
    """A removal may have left something behind."""


class TooLargeError(SandboxError):
    """A file, a log or a patch is past the limit of one read."""


class FileMissingError(SandboxError, FileNotFoundError):
    pass


class IsFolderError(SandboxError, IsADirectoryError):
    pass


class FilePermissionError(SandboxError, PermissionError):
    pass


BY_KIND: dict[str, type[SandboxError]] = {
    "invalid": InvalidError, "not-found": NotFoundError, "unsupported": UnsupportedError,
    "unavailable": UnavailableError, "incomplete": IncompleteError, "too-large": TooLargeError,
    "no-file": FileMissingError, "is-folder": IsFolderError, "no-permission": FilePermissionError,
}
