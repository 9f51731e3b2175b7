"""Draws the README's two charts from the tables in the docs: `python benches/chart.py`."""

from pathlib import Path
from statistics import median

from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"
_COLOURS = {
    "lv.train": "#2f6f8f",
    "CatBoost": "#c1502e",
    "LightGBM": "#5b9a3c",
    "skrub": "#8a63a8",
    "TF-IDF and LinearSVC": "#c98f1b",
}


def _documented(section: str) -> list[list[str]]:
    """The heading and the rows of a table."""
    text = (DOCS / "benchmarks.md").read_text().split(f"<!-- {section} -->\n")[1].split("<!--")[0]
    heading, _, *rows = text.replace("*", "").replace("`", "").splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in (heading, *rows)]


def _speed() -> Figure:
    bars = [
        (float(ratio), name, f"{ratio}   ({ours} s against {theirs} s)")
        for name, theirs, ours, ratio, *_ in _documented("speed")[1:]
    ]
    ratios, names, labels = zip(*sorted(bars), strict=True)
    figure = Figure(figsize=(9, 0.32 * len(names) + 0.9), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(names, ratios, color="#2f6f8f"), labels, padding=4, fontsize=9)
    axes.axvline(1, color="#c1502e", linewidth=1)
    axes.set_xlim(0, 1.5 * ratios[-1])
    axes.set_xlabel("Times faster than Vowpal Wabbit (the red line), with the same flags")
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _results(section: str) -> dict[str, list[tuple[float, float]]]:
    """Each contender's quality and seconds, on the data sets that all contenders have run."""
    heading, *rows = _documented(section)
    columns = [at for at, name in enumerate(heading) if name in _COLOURS]
    # The last row holds the total times.
    complete = [row for row in rows[:-1] if all(row[at] for at in columns)]

    def numbers(cell: str) -> tuple[float, float]:
        quality, seconds = cell.removesuffix(" s").split(", ")
        return float(quality.replace(",", "")), float(seconds)

    return {heading[at]: [numbers(row[at]) for row in complete] for at in columns}


def _quality() -> Figure:
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    panels = (
        ("train_tables", "Six tables", "Test loss above the best, %", "CPU seconds"),
        ("train_texts", "Six sets of texts", "Accuracy below the best, points", "Seconds"),
    )
    for axes, (section, title, shortfall, clock) in zip(figure.subplots(1, 2), panels, strict=True):
        results, is_loss = _results(section), section == "train_tables"
        best = [(min if is_loss else max)(each)[0] for each in zip(*results.values(), strict=True)]
        for name, own in results.items():
            qualities, seconds = zip(*own, strict=True)
            pairs = zip(qualities, best, strict=True)
            gaps = [100 * (mine / top - 1 if is_loss else top - mine) for mine, top in pairs]
            middle = median(seconds), median(gaps)
            axes.scatter(seconds, gaps, s=18, color=_COLOURS[name], alpha=0.45, linewidths=0)
            axes.scatter(*middle, s=110, color=_COLOURS[name], marker="D", label=name)
        axes.set(title=title, xscale="log", xlabel=f"{clock} to train", ylabel=shortfall)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.legend(loc="upper center" if is_loss else "upper right", markerscale=0.7, fontsize=9)
        axes.spines[["top", "right"]].set_visible(False)
    caption = "Lower and further left is better. A dot is one data set, and a diamond the median."
    figure.supxlabel(caption, fontsize=10)
    return figure


def draw() -> None:
    _speed().savefig(DOCS / "speed.png", dpi=110)
    _quality().savefig(DOCS / "quality.png", dpi=110)


if __name__ == "__main__":
    draw()
