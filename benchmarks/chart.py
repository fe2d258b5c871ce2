"""Usage: python -m benchmarks.chart RESULTS.json CHART.svg. Draws the large size's speed-ups."""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

COLOURS = {"numba-cuda": "#2a6fb0", "C++": "#e08a2e"}
BAR = 0.4


def draw(rows, path):
    rows = sorted((row for row in rows if "cujit" in row), key=lambda row: row["x numba-cuda"])
    plt.rcParams.update({"svg.fonttype": "none", "font.size": 9})
    figure, axes = plt.subplots(figsize=(8, 0.3 * len(rows) + 0.9), layout="constrained")
    for place, (peer, colour) in enumerate(COLOURS.items()):
        ratios = np.array([row[f"x {peer}"] for row in rows])
        positions = np.arange(len(rows)) + (0.5 - place) * BAR
        bars = axes.barh(positions, ratios - 1, BAR, left=1, color=colour, label=f"over {peer}")
        axes.bar_label(bars, [f"{ratio:.3g}" for ratio in ratios], padding=2, fontsize=7)
    axes.set_xscale("log")
    ticks = [1, 2, 5, 10, 20, 50, 100]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set_yticks(range(len(rows)), [row["kernel"] for row in rows])
    axes.set(xlim=(0.75, None), ylim=(-0.6, len(rows) - 0.4))
    axes.set_xlabel("cujit's speed-up at the large size")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    draw(json.loads(Path(sys.argv[1]).read_text())["kernels"]["large"], sys.argv[2])
