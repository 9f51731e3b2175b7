"""leveret's command line beside VW's, with the same flags on the same files."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from measuring import LEVERET, VW, Program, Run, command, median_run, table

RANKING = "-b 24 -q gc -q lc"
LOGISTIC = "-b 24 --loss_function logistic"


class Workload(NamedTuple):
    name: str
    data: str
    flags: str
    # Flags of an untimed first run, which leaves a model or a cache.
    preparation: str | None = None
    also_on_one_thread: bool = False

    def variants(self) -> Iterator[tuple[str, str]]:
        """The names and flags of leveret's timed runs."""
        yield self.name, self.flags
        if self.also_on_one_thread:
            yield f"{self.name}, one thread", f"{self.flags} --threads 1"


WORKLOADS = (
    Workload("Text, 45 classes", "topics5", "--oaa 45 -b 24", also_on_one_thread=True),
    Workload("Text, 45 classes, logistic loss", "topics5", f"--oaa 45 {LOGISTIC}"),
    Workload(
        "Text, 45 classes, from a cache",
        "topics5",
        "--oaa 45 -b 24 --cache_file {file}",
        "--oaa 45 -b 24 -t -d {data} --cache_file {file}",
    ),
    Workload(
        "Text, 45 classes, load and predict",
        "topics5",
        "-t -i {file} -p {file}.out",
        "--oaa 45 -b 24 -d {folder}/topics.train.vw -f {file}",
    ),
    Workload("Text, 45 classes with costs", "costs", "--csoaa 45 -b 24"),
    Workload("Text, 1,000 classes", "parents", "--oaa 1000 -b 26"),
    Workload("Text, 2 classes", "nouns5", LOGISTIC),
    Workload("Text, 2 classes, crossed words", "nouns5", f"{LOGISTIC} -q lg"),
    Workload("Clicks", "clicks", LOGISTIC, also_on_one_thread=True),
    Workload("Clicks, FTRL", "clicks", f"{LOGISTIC} --ftrl"),
    Workload("Clicks, all pairs of fields", "clicks", f"{LOGISTIC} -q ::", also_on_one_thread=True),
    Workload("Images, 10 classes", "fashion", "--oaa 10 -b 18"),
    Workload(
        "Images, 10 classes, from a cache",
        "fashion",
        "--oaa 10 -b 18 --cache_file {file}",
        "--oaa 10 -b 18 -t -d {data} --cache_file {file}",
    ),
    Workload("Ranking by regression", "ranking", f"--csoaa_ldf m {RANKING}"),
    Workload("Ranking by classification", "ranking", f"--csoaa_ldf mc {RANKING}"),
    Workload("Ranking by pairs", "ranking", f"--wap_ldf m {RANKING}"),
)


def prepare(workload: Workload, program: Program, folder: Path, file: Path) -> Callable[[str], Run]:
    """Does the untimed run, and gives a function that runs flags on the workload's data."""
    names = {"file": file, "folder": folder, "data": folder / f"{workload.data}.train.vw"}

    def run(flags: str) -> Run:
        return command(program, [word.format(**names) for word in flags.split()])

    if workload.preparation:
        run(workload.preparation)
    return lambda flags: run(f"{flags} -d {{data}}")


def _measure(workload: Workload, folder: Path, repeats: int) -> Iterator[list[str]]:
    variants = dict(workload.variants())
    with tempfile.TemporaryDirectory() as scratch:
        run_vw = prepare(workload, VW, folder, Path(scratch, "vw"))
        run_ours = prepare(workload, LEVERET, folder, Path(scratch, "leveret"))
        rounds = [
            [run_vw(workload.flags), *map(run_ours, variants.values())] for _ in range(repeats)
        ]
    vw, *runs = map(median_run, zip(*rounds, strict=True))
    for name, ours in zip(variants, runs, strict=True):
        yield [
            name,
            *(f"{run.seconds:.2f}" for run in (vw, ours)),
            f"**{vw.seconds / ours.seconds:.1f}**",
            *(f"{run.megabytes:.0f}" for run in (vw, ours)),
            *(f"{run.loss:.4f}" for run in (vw, ours)),
        ]


def beside_vw(folder: Path, repeats: int) -> str:
    timing = ["Workload", "VW, s", "leveret, s", "Times faster"]
    return table(
        [*timing, "VW, MB", "leveret, MB", "VW's loss", "leveret's loss"],
        (row for workload in WORKLOADS for row in _measure(workload, folder, repeats)),
    )
