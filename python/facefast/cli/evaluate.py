"""Score a model, or anyone's detections, on labelled photos.

The protocol is FDDB's for FDDB, WIDER FACE's for labels with its subsets, and otherwise PASCAL
VOC's. --model viola-jones runs a baseline of OpenCV's stock Haar cascades.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facefast.cli.options import add_detector, add_switches, given


def register(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("labels", type=Path, metavar="LABELS", help="COCO, WIDER, VOC, YOLO or FDDB")
    add("--detections", type=Path, metavar="PATH", help="score these, and run no model")
    add("-o", "--output", type=Path, metavar="FOLDER", help="for scores.json and report.html")
    add("--protocol", choices=["fddb", "voc", "wider"], help="by default, that of the labels")
    add("--by", nargs="+", choices=["yaw", "occlusion", "size"], help="also score groups of faces")
    add("--images", type=Path, metavar="FOLDER", help="the pictures, if not in the usual place")
    add("--classes", nargs="+", metavar="NAME", help="those that are faces, if there are several")
    add("--style", help="the model's box convention (fddb on FDDB)")
    add("--adjust", action="store_true", help="fit one shift and scale of the boxes to the labels")
    add("--ellipses", action="store_true", help="on FDDB, turn the boxes into ellipses")
    add_switches(parser, "an earlier report")
    add_detector(parser, "default", 0.02)


def run(options: Namespace) -> int:
    from facefast.evaluate import evaluate

    names = ("detections", "output", "protocol", "by", "images", "classes", "style")
    result = evaluate(options.labels, **given(options, *names, "adjust", "ellipses"))
    print(f"{result['protocol']:28}  faces     AP  rate at 0.1 false positives an image")
    for name, summary in result["sets"].items():
        groups = {f"  {by} {k}": v for by, own in summary["by"].items() for k, v in own.items()}
        for label, own in {name: summary, **groups}.items():
            extra = f" (continuous {own['continuous']['0.1']:.3f})" if "continuous" in own else ""
            print(f"{label:28}{own['faces']:7}{own['ap']:7.3f}{own['rate']['0.1']:7.3f}{extra}")
    if errors := result["landmarks"]:
        eyes, box = errors["eyes"]["mean"], errors["box"]["mean"]
        print(f"{errors['points']} points: error {eyes:.4f} of eye distance, {box:.4f} of box size")
    return 0
