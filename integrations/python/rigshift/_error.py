"""The exception that carries the library's messages."""

from pathlib import Path


class Error(Exception):
    """A failure, whose text names the file and the cause.

    `kind` is "Io", "Malformed", "Limit", "Unsupported", "NoMotion", "Mismatch", "Settings", "Device" or "Internal";
    more may come.
    """

    __module__ = "rigshift"

    def __init__(self, message: str, kind: str, file: Path | None) -> None:
        # With all three in `args`, it can be pickled out of a worker process.
        super().__init__(message, kind, file)
        self.kind = kind
        self.file = file

    def __str__(self) -> str:
        return str(self.args[0])
