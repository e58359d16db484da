"""How a subcommand says that something went wrong."""

import sys

FAILED, INTERRUPTED = 1, 130


def complain(error: Exception | str) -> None:
    if isinstance(error, OSError) and error.filename:
        error = f"{error.filename}: {error.strerror}"
    print(f"facefast: {error}", file=sys.stderr)
