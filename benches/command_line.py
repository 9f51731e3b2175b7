"""leveret's command line beside VW's, with the same flags on the same files."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from measuring import LEVERET, VW, Run, command, median_run, table, warm_memory

RANKING = "-b 24 -q gc -q lc"
TIMING = ("Workload", "VW, s", "leveret, s", "Times faster", "Target")


class Workload(NamedTuple):
    name: str
    data: str
    flags: str
    target: int
    # Flags of an untimed first run, which leaves a model or a cache.
    preparation: str | None = None
    # leveret is also timed with these flags added, against this target.
    variant: tuple[str, int] | None = None


WORKLOADS = (
    Workload("topics5", "topics5", "--oaa 45 -b 24", 15, variant=("--threads 1", 7)),
    Workload("topics5, logistic", "topics5", "--oaa 45 -b 24 --loss_function logistic", 15),
    Workload("parents", "parents", "--oaa 1000 -b 26", 10),
    Workload("costs", "costs", "--csoaa 45 -b 24", 8),
    Workload("fashion", "fashion", "--oaa 10 -b 18", 5),
    Workload("ranking, m", "ranking", f"--csoaa_ldf m {RANKING}", 5),
    Workload("ranking, mc", "ranking", f"--csoaa_ldf mc {RANKING}", 5),
    Workload("ranking, pairs", "ranking", f"--wap_ldf m {RANKING}", 5),
    Workload("nouns5", "nouns5", "-b 24 --loss_function logistic", 4),
    Workload("nouns5, -q lg", "nouns5", "-b 24 --loss_function logistic -q lg", 4),
    Workload(
        "load and predict topics5",
        "topics5",
        "-t -i {file} -p {file}.out",
        8,
        "--oaa 45 -b 24 -d {folder}/topics.train.vw -f {file}",
    ),
    Workload(
        "topics5 from a cache",
        "topics5",
        "--oaa 45 -b 24 --cache_file {file}",
        12,
        "--oaa 45 -b 24 -t -d {data} --cache_file {file}",
    ),
    Workload(
        "fashion from a cache",
        "fashion",
        "--oaa 10 -b 18 --cache_file {file}",
        5,
        "--oaa 10 -b 18 -t -d {data} --cache_file {file}",
    ),
)


class Result(NamedTuple):
    name: str
    vw: Run
    leveret: Run
    target: int

    @property
    def ratio(self) -> float:
        return self.vw.seconds / self.leveret.seconds

    def timing(self) -> list[object]:
        """The cells under `TIMING`."""
        target = f"{self.target}" + ("" if self.ratio >= self.target else ", missed")
        seconds = (f"{run.seconds:.2f}" for run in (self.vw, self.leveret))
        return [self.name, *seconds, f"**{self.ratio:.1f}**", target]


def measure(workload: Workload, folder: Path, repeats: int, warm: bool = False) -> Iterator[Result]:
    data = folder / f"{workload.data}.train.vw"
    with tempfile.TemporaryDirectory() as scratch:

        def run(program: str, flags: str) -> Run:
            names = {"file": Path(scratch, program), "folder": folder, "data": data}
            if warm:
                warm_memory()
            return command(program, [word.format(**names) for word in flags.split()])

        for program in (VW, LEVERET) if workload.preparation else ():
            run(program, workload.preparation or "")
        entries = [
            (VW, ""),
            (LEVERET, ""),
            *([(LEVERET, workload.variant[0])] if workload.variant else []),
        ]
        rounds = [
            [run(who, f"{workload.flags} {more} -d {{data}}") for who, more in entries]
            for _ in range(repeats)
        ]
    vw, ours, *variant = map(median_run, zip(*rounds, strict=True))
    yield Result(workload.name, vw, ours, workload.target)
    if workload.variant:
        yield Result(
            f"{workload.name}, `{workload.variant[0]}`", vw, variant[0], workload.variant[1]
        )


def beside_vw(folder: Path, repeats: int, results: list[Result]) -> str:
    """The main table. `results` gets its figures, for the chart."""

    def rows() -> Iterator[list[object]]:
        for workload in WORKLOADS:
            for result in measure(workload, folder, repeats):
                results.append(result)
                vw, ours = result.vw, result.leveret
                yield [
                    *result.timing(),
                    f"{vw.megabytes:.0f}",
                    f"{ours.megabytes:.0f}",
                    f"{vw.loss:.4f}",
                    f"{ours.loss:.4f}",
                ]

    return table([*TIMING, "VW, MB", "leveret, MB", "VW's loss", "leveret's loss"], rows())


def with_warm_memory(folder: Path, repeats: int) -> str:
    """The same times without what a virtual machine's host charges for fresh pages."""
    results = (each for work in WORKLOADS for each in measure(work, folder, repeats, warm=True))
    return table(TIMING, map(Result.timing, results))


def own_reductions(folder: Path, repeats: int) -> str:
    """Reductions that VW lacks, beside the nearest thing."""
    topics, costs = (["-b", 24, "-d", folder / f"{name}.train.vw"] for name in ("topics5", "costs"))
    pairs = (
        (
            "`--woaa 45` on topics5",
            ["--woaa", 45, *topics],
            "leveret's `--oaa 45`",
            LEVERET,
            ["--oaa", 45, *topics],
            "topics",
        ),
        (
            "`--wap 45` on costs",
            ["--wap", 45, *costs],
            "VW's `--csoaa 45`",
            VW,
            ["--csoaa", 45, *costs],
            "costs",
        ),
    )

    def test_loss(program: str, flags: list[object], data: str) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            model = Path(scratch, "model")
            command(program, [*flags[:-1], folder / f"{data}.train.vw", "-f", model])
            tested = command(program, ["-t", "-i", model, "-d", folder / f"{data}.test.vw"])
            return f"{tested.loss:.4f}"

    def rows() -> Iterator[list[object]]:
        for name, flags, peer, program, peer_flags, data in pairs:
            rounds = [
                (command(LEVERET, flags), command(program, peer_flags)) for _ in range(repeats)
            ]
            ours, theirs = map(median_run, zip(*rounds, strict=True))
            losses = test_loss(LEVERET, flags, data), test_loss(program, peer_flags, data)
            yield [
                name,
                peer,
                f"{ours.seconds:.2f}",
                f"{ours.seconds / theirs.seconds:.2f}",
                *losses,
            ]

    return table(
        ["Run", "Beside", "Seconds", "Share of its time", "Test loss", "Its test loss"], rows()
    )
