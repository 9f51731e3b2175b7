"""Draws the README's chart from the speed table in the docs: `python benches/chart.py`."""

from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"


def _documented() -> list[tuple[float, str, str]]:
    """Per workload: how many times faster it runs, its name, and the label of its bar."""
    section = (DOCS / "benchmarks.md").read_text().split("<!-- speed -->\n")[1].split("<!--")[0]
    rows = (line.replace("*", "").strip("| ").split(" | ") for line in section.splitlines()[2:])
    return [
        (float(ratio), name, f"{ratio}   ({ours} s against {theirs} s)")
        for name, theirs, ours, ratio, *_ in rows
    ]


def draw() -> None:
    ratios, names, labels = zip(*sorted(_documented()), strict=True)
    figure = Figure(figsize=(9, 0.32 * len(names) + 0.9), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(names, ratios, color="#2f6f8f"), labels, padding=4, fontsize=9)
    axes.axvline(1, color="#c1502e", linewidth=1)
    axes.set_xlim(0, 1.5 * ratios[-1])
    axes.set_xlabel("Times faster than Vowpal Wabbit (the red line), with the same flags")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "speed.png", dpi=110)


if __name__ == "__main__":
    draw()
