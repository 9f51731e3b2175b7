"""Runs the benchmarks, prints their tables and puts them into the docs.

Run nothing else on the machine meanwhile. Memory is read from Linux's /proc.
"""

import argparse
import os
import re
import runpy
import sys
from collections.abc import Callable
from pathlib import Path

import accuracy
import against
import answers
import automatic
import chart
import command_line
import distributed
import many_labels
import reading
import shipping
import streams
import tables
import workloads
import workspace

import reductions

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"


def leave_the_network() -> None:
    """Starts again where only loopback exists, as the tests do, since numpy's threads are up."""
    wrapper = str(ROOT / "tests/loopback.py")
    if runpy.run_path(wrapper)["is_exposed"]():
        os.execv(sys.executable, [sys.executable, wrapper, sys.executable, *sys.orig_argv[1:]])


def publish(section: str, content: str) -> None:
    marked = re.compile(rf"(<!-- {section} -->\n).*?(<!-- end -->)", re.DOTALL)
    (page,) = (page for page in DOCS.rglob("*.md") if marked.search(page.read_text()))
    page.write_text(
        marked.sub(lambda found: f"{found[1]}{content}\n{found[2]}", page.read_text(), 1)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", type=Path, help="where the workloads are, or get written")
    parser.add_argument("--data", type=Path, help="public data sets: see docs/benchmarks.md")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--sections", nargs="+", help="only these")
    parser.add_argument(
        "--against", metavar="PYTHON", help="only compare with this interpreter's leveret"
    )
    arguments = parser.parse_args()
    folder, repeats = arguments.workloads.resolve(), arguments.repeats
    data = arguments.data and arguments.data.resolve()
    workloads.ensure(folder)
    leave_the_network()
    if arguments.against:
        # Not resolved: an environment's interpreter is a link that must not be followed.
        against.compare(os.path.abspath(arguments.against), folder, repeats)
        return

    sections: dict[str, Callable[[], str]] = {
        "speed": lambda: command_line.beside_vw(folder, repeats),
        "workspace": lambda: workspace.line_by_line(folder, repeats),
        "tables": lambda: tables.estimators(folder, data, repeats),
        "files": lambda: reading.large_files(repeats),
        "sorted": streams.sorted_streams,
        "compact": lambda: shipping.compact_models(folder, data, repeats),
        "trees": lambda: many_labels.trees(folder),
        "labels": many_labels.large_catalogues,
        "ray": lambda: distributed.on_ray(folder, 1),
        "accuracy": lambda: accuracy.beside_peers(folder, data, repeats),
    }
    if data:
        sections["train_tables"] = lambda: automatic.tables(data)
        sections["train_texts"] = lambda: automatic.texts(folder, data)
        sections["rankings"] = lambda: answers.rankings(data)
        sections["intervals"] = lambda: answers.intervals(data)
        sections["reasons"] = lambda: answers.reasons(data, repeats)
        sections["drift"] = lambda: answers.drift(data)
        sections["over_trees"] = lambda: reductions.over_trees(data)
        sections["campaign"] = lambda: reductions.telephone_campaign(data)
    for section in arguments.sections or sections:
        print(f"\n{section}")
        publish(section, sections[section]())
    chart.draw()


if __name__ == "__main__":
    main()
