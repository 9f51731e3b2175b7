"""The README's chart of how many times faster than VW each workload runs."""

from pathlib import Path

from command_line import Result
from matplotlib.figure import Figure


def draw(results: list[Result], path: Path) -> None:
    shown = sorted(results, key=lambda result: result.ratio)
    figure = Figure(figsize=(8, 0.32 * len(shown) + 0.9), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(
        [r.name.replace("`", "") for r in shown], [r.ratio for r in shown], color="#2f6f8f"
    )
    labels = [
        f"{r.ratio:.1f}   ({r.leveret.seconds:.2f} s against {r.vw.seconds:.2f} s)" for r in shown
    ]
    axes.bar_label(bars, labels, padding=4, fontsize=9)
    axes.axvline(1, color="#c1502e", linewidth=1)
    axes.set_xlim(0, 1.45 * shown[-1].ratio)
    axes.set_xlabel("Times faster than Vowpal Wabbit (the red line), with the same flags")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
