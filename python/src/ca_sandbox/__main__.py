"""The `sandbox` command."""
import os
import subprocess
import sys

from ._connection import program


def main() -> None:
    argv = [program(), *sys.argv[1:]]
    if os.name == "posix":
        os.execv(argv[0], argv)
    with subprocess.Popen(argv) as child:
        while True:
            try:
                sys.exit(child.wait())
            except KeyboardInterrupt:  # it has heard that too, and is cleaning up
                pass


if __name__ == "__main__":
    main()
