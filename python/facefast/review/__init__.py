"""`facefast review`: a page in the browser on which a person corrects a record."""

from __future__ import annotations

import gc
import os
import sys
import webbrowser
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from threading import Thread
from typing import Any

from facefast._support.checks import number
from facefast._support.files import claimed
from facefast.jobs import Summary, blur_files
from facefast.jobs.record import check_name, fitted, read_record
from facefast.jobs.sources import Inputs, Source, find
from facefast.review.editing import Editor
from facefast.review.server import Server
from facefast.review.stills import Stills

__all__ = ["review"]


def review(
    inputs: Inputs,
    record: str | os.PathLike[str],
    *,
    browser: bool = True,
    port: int = 0,
    **options: Any,
) -> None:
    """Serves the page until it is finished there, or until Ctrl-C. Each change is saved at once.

    Args:
        record: the .jsonl file of `blur_files`. If there is none, the inputs are searched first.
        browser: False only prints the page's address.
        port: on this machine's loopback; by default a free one.
        options: those of `blur_files`, for that search.
    """
    check_name(path := Path(record))
    number("port", port, 0, 65535)
    sources = find(inputs, Summary())
    if not path.exists():
        blur_files([source.path for source in sources], None, record=path, **options)
    elif unused := options.keys() - {"progress", "workers", "threads"}:
        raise ValueError(
            f"{path} exists, so nothing is searched for: leave out {', '.join(unused)}"
        )
    with claimed(path):
        editor = _opened(path, sources)
        with closing(Stills()) as stills, Server(port, editor, stills) as server:
            print(f"The page opens in one browser only: {server.link}", file=sys.stderr, flush=True)
            if browser:
                # Some browsers return only when they are closed.
                Thread(target=webbrowser.open, args=[server.link], daemon=True).start()
            with suppress(KeyboardInterrupt):
                server.serve_forever(0.1)
            # A change that is being saved is finished first.
            editor.lock.acquire()


def _opened(path: Path, sources: list[Source]) -> Editor:
    with ExitStack() as stack:
        # An hour of video is millions of objects, which the collector would go through many times.
        if gc.isenabled():
            gc.disable()
            stack.callback(gc.enable)
        entries = read_record(path)
        if not all(entry.mask for entry in entries):
            way = f"facefast blur INPUT --apply {path} --record NEW.jsonl"
            raise ValueError(f"{path} is not a record of blur's: make one with `{way}`")
        return Editor(path, entries, fitted(path, entries, sources))
