"""What the back ends share."""
from ._results import ExecResult

# Models write for bash, and read the two streams as a terminal shows them.
_START = 'exec 2>&1; if command -v bash >/dev/null; then exec bash -c -- "$0"; else exec sh -c -- "$0"; fi'


def shell(command: str) -> list[str]:
    return ["sh", "-c", _START, command]


def shown(result: ExecResult) -> str:
    """Returns the output of a shell, and then what the box had to do with its end."""
    output = result.stdout + result.stderr
    return f"{output}\n{result.notice}" if result.notice else output
