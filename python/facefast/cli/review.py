"""Check and correct what blur will hide, on a page in the browser.

If the record does not exist yet, the inputs are searched first. Each change is saved in it at once.
Afterwards, `facefast blur --apply` hides exactly what it says.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facefast import hiding
from facefast.cli.blur import add_mask
from facefast.cli.options import add_detector, add_inputs, given


def register(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_inputs(parser, videos=True, camera=False)
    add("--record", type=Path, required=True, metavar="FILE", help="the .jsonl file to correct")
    add("--no-browser", dest="browser", action="store_false", help="only print the page's address")
    add("--port", type=int, help="the port on 127.0.0.1 (a free one)")
    add_mask(parser)
    add_detector(parser, hiding.MODEL, hiding.THRESHOLD)


def run(options: Namespace) -> int:
    from facefast.review import review

    settings = given(options, "browser", "port", "method", "shape", "margin", "workers")
    review(options.inputs, options.record, **settings)
    print(f"Now hide the faces: facefast blur INPUT -o OUTPUT --apply {options.record}")
    return 0
