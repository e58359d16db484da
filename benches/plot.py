"""Draws accuracy against time: `python benches/plot.py results.json docs/speed.png`."""

import json
import sys
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.ticker import LogLocator, NullFormatter

PANELS = [
    ("fddb", "rate", "FDDB: faces found at 0.1 false positives a photo", 0.84),
    ("wider", "medium", "WIDER FACE, medium: average precision", 0.65),
    ("wider", "hard", "WIDER FACE, hard: average precision", 0.3),
]
NAMES = {"yunet-s": "YuNet-s", "scrfd-500m": "SCRFD-500M", "scrfd-2.5g": "SCRFD-2.5G"}


def panel(axes, run, figure):
    """`run` names our models, and each peer's settings as "yunet-s at 0.5"."""
    curves = defaultdict(list)
    for name, own in run.items():
        peer, shrunk, _ = name.partition(" at ")
        point = (own["ms"], own[figure])
        curves[NAMES.get(peer, peer) if shrunk else "facefast"].append(point)
        if not shrunk:
            side = "center" if name == "accurate" else "right"
            axes.annotate(name, point, (-4, 8), textcoords="offset points", ha=side, color="C0")
    for name, points in curves.items():
        style = {"linewidth": 2.5, "zorder": 3} if name == "facefast" else {"markersize": 4}
        axes.plot(*zip(*points, strict=True), "o-", label=name, **style)
    axes.set(xscale="log", xlabel="Milliseconds a photo")
    axes.margins(x=0.15)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3)


def main(results, output):
    results = json.loads(results.read_text())
    runs = {run["name"]: run["extra_info"] for run in results["benchmarks"]}
    picture, panels = plt.subplots(1, len(PANELS), figsize=(12, 4), layout="constrained")
    for axes, (name, figure, title, lowest) in zip(panels, PANELS, strict=True):
        panel(axes, runs[f"test_lead[{name}]"], figure)
        axes.set_title(title, fontsize=10)
        axes.set_ylim(bottom=lowest)
    panels[0].legend(loc="lower right", fontsize=9)
    cpu = results["machine_info"]["cpu"]["brand_raw"]
    picture.suptitle(f"One thread, {cpu}. The others run on photos shrunk to several sizes.")
    picture.savefig(output, dpi=90)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
