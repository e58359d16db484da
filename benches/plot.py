"""Draws accuracy against time: `python benches/plot.py results.json docs/speed.png`."""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
from peers import YUNET

# Reference figures from an AMD EPYC (Zen 3): time as a share of tuned YuNet's, and FDDB rate.
YUNET_BY_SCALE = {
    0.25: (0.1, 0.816),
    0.35: (0.18, 0.868),
    0.5: (0.27, 0.917),
    0.7: (0.49, 0.943),
    1: (1, 0.95),
}
DLIB_RATE, HAAR_RATE = 0.757, 0.752


def main(results, output):
    runs = {run["name"]: run["extra_info"] for run in json.loads(results.read_text())["benchmarks"]}
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")

    def curve(label, points, style, color, offset=(0, 7)):
        axes.plot(*zip(*points.values(), strict=True), style, color=color, label=label)
        for name, point in points.items() if offset else ():
            axes.annotate(name, point, offset, textcoords="offset points", ha="center", color=color)

    def measured(*names):
        found = {name: runs[f"test_model[fddb-{name}]"] for name in names}
        return {name: (run["of_yunet"], run["rate"]) for name, run in found.items()}

    curve("facefast", measured("fast", "default", "accurate"), "o-", "C0")
    curve("facefast, the papers' detectors", measured("acf", "cdpm"), "s", "C2")
    haar = runs["test_peers[fddb]"]["haar_ms"] / runs["test_peers[fddb]"]["dlib_ms"]
    shrunk = {f"{scale:.0%}": point for scale, point in YUNET_BY_SCALE.items()}
    curve("YuNet, shrunk (reference figures)", shrunk, "o-", "C1", (8, -14))
    curve(
        None,
        {"dlib HOG": (1 / YUNET, DLIB_RATE), "OpenCV Haar": (haar / YUNET, HAAR_RATE)},
        "^",
        "C7",
    )
    ticks = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10]
    axes.set(
        xscale="log",
        xlim=(0.045, 14),
        ylim=(0.74, 0.98),
        ylabel="FDDB rate at 0.1 false positives an image",
    )
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_xlabel(f"Time on one thread, as a share of YuNet's (taken as {YUNET} of dlib's)")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left", fontsize=9)
    figure.savefig(output, dpi=110)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
