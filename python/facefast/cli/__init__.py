"""The `facefast` command. Each subcommand has a module beside this one."""

from __future__ import annotations

import argparse
import io
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from facefast import __version__
from facefast.cli import blur, crop, detect, evaluate, experiment, inspect, review, train
from facefast.cli.options import FAILED, INTERRUPTED
from facefast.jobs.summary import FILE_ERRORS, describe

_CODES = "Exit codes: 0 success, 1 a failure (also of one file), 2 bad usage, 130 interrupted."


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a subcommand and returns its exit code."""
    description = "Fast face detection on the CPU."
    parser = argparse.ArgumentParser(prog="facefast", description=description, epilog=_CODES)
    parser.add_argument("--version", action="version", version=f"facefast {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (detect, crop, blur, review, train, evaluate, inspect, experiment):
        name, summary = command.__name__.rpartition(".")[2], str(command.__doc__).split("\n")[0]
        own = commands.add_parser(name, help=summary, description=command.__doc__, epilog=_CODES)
        command.register(own)
        own.set_defaults(run=command.run)
    options = parser.parse_args(arguments)
    try:
        with _as_a_command():
            return int(options.run(options))
    except BrokenPipeError:
        # Python would try to flush the closed pipe again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except FILE_ERRORS as error:
        print(f"facefast: {describe(error)}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED


@contextmanager
def _as_a_command() -> Iterator[None]:
    """Output is UTF-8, a warning is one line, and being told to end is as Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    with warnings.catch_warnings(), ExitStack() as stack:
        warnings.showwarning = lambda text, *_: print(f"facefast: {text}", file=sys.stderr)
        # Dask logs the traceback of every error that it then raises.
        logging.disable(logging.ERROR)
        stack.callback(logging.disable, logging.NOTSET)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
                if signal.getsignal(number) == signal.SIG_DFL:
                    signal.signal(number, signal.default_int_handler)
                    stack.callback(signal.signal, number, signal.SIG_DFL)
        yield
