"""Score models, or anyone's detections, on labelled photos.

Repeat --model and --detections to compare several in one table and one plot. The protocol is that
of FDDB, WIDER FACE or COCO for their labels, and otherwise PASCAL VOC's. --model viola-jones runs a
baseline of OpenCV's stock Haar cascades.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facefast.cli.options import add_detector, add_switches, given
from facefast.models import SHIPPED


def register(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("labels", type=Path, metavar="LABELS", help="COCO, WIDER, VOC, YOLO or FDDB")
    add("--detections", action="append", metavar="PATH", help="a file or folder of them to score")
    add("-o", "--output", type=Path, metavar="FOLDER", help="for scores.json and report.html")
    add(
        "--protocol",
        choices=["coco", "fddb", "voc", "wider"],
        help="by default, that of the labels",
    )
    add("--by", nargs="+", choices=["yaw", "occlusion", "size"], help="also score groups of faces")
    add("--images", type=Path, metavar="FOLDER", help="the pictures, if not in the usual place")
    add("--classes", nargs="+", metavar="NAME", help="those that are faces, if there are several")
    add("--split", choices=["train", "val", "test"], help="the photos of a YOLO data.yaml (val)")
    add("--style", help="the model's box convention (fddb on FDDB)")
    add("--adjust", action="store_true", help="fit one shift and scale of the boxes to the labels")
    add("--ellipses", action="store_true", help="on FDDB, turn the boxes into ellipses")
    add_switches(parser, "an earlier report")
    parser.conflict_handler = "resolve"
    add_detector(parser, "default", 0.02)
    add = parser.add_argument_group("models").add_argument
    add("--model", action="append", help=f"{', '.join(SHIPPED)}, or a model file (default)")


def run(options: Namespace) -> int:
    from facefast.evaluate import evaluate
    from facefast.evaluate.summary import as_text

    names = ("detections", "output", "protocol", "by", "images", "classes", "split", "style")
    result = evaluate(options.labels, **given(options, *names, "adjust", "ellipses"))
    print(as_text(result.get("detectors", [result])))
    return 0
