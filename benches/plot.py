"""Draws accuracy against time: `python benches/plot.py results.json docs/speed.png`."""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
from test_speed import BUDGETS, YUNET

# Reference figures from an AMD EPYC (Zen 3): time as a share of tuned YuNet's, and FDDB rate.
YUNET_BY_SCALE = {
    0.25: (0.1, 0.816),
    0.35: (0.18, 0.868),
    0.5: (0.27, 0.917),
    0.7: (0.49, 0.943),
    1: (1, 0.95),
}
DLIB_RATE = 0.757


def main(results, output):
    runs = {run["name"]: run["extra_info"] for run in json.loads(results.read_text())["benchmarks"]}
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")

    def curve(label, points, style, color, offset=(0, 7)):
        axes.plot(*zip(*points.values(), strict=True), style, color=color, label=label)
        for name, point in points.items() if offset else ():
            axes.annotate(name, point, offset, textcoords="offset points", ha="center", color=color)

    def measured(test, names):
        found = {name: runs[key] for name in names if (key := f"{test}[{name}]") in runs}
        return {name: (run["of_dlib"] / YUNET, run["fddb_rate"]) for name, run in found.items()}

    curve("facefast", measured("test_on_fddb", BUDGETS), "o-", "C0")
    if plain := measured("test_on_fddb_without_vnni", BUDGETS):
        curve("facefast, AVX2 alone", plain, ".:", "C0", None)
    curve("facefast, Yang et al.", measured("test_on_fddb", ["acf"]), "s", "C2")
    shrunk = {f"{scale:.0%}": point for scale, point in YUNET_BY_SCALE.items()}
    curve("YuNet on shrunk pictures (reference figures)", shrunk, "o-", "C1", (8, -14))
    curve(None, {"dlib HOG": (1 / YUNET, DLIB_RATE)}, "^", "C7")
    ticks = [0.05, 0.1, 0.2, 0.5, 1, 2]
    axes.set(xscale="log", ylim=(0.74, 0.98), ylabel="FDDB rate at 0.1 false positives an image")
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_xlabel(f"Time on one thread, as a share of YuNet's (taken as {YUNET} of dlib's)")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left", fontsize=9)
    figure.savefig(output, dpi=110)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
