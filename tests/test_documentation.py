"""The code in the README, the docs and examples/ runs, and prints what the pages say."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import leveret as lv

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# That page starts Ray, so the distributed tests run it.
DISTRIBUTED = ROOT / "docs/distributed.md"
# Code, and the output that may follow it. Blocks marked `sh` install or benchmark, and are not run.
EXAMPLE = re.compile(r"^```(python|bash)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.S | re.M)
WITH_COMMAND = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each link's file and anchor."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page != DISTRIBUTED and EXAMPLE.search(page.read_text())],
    ids=name_of,
)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    names = {"__name__": "__main__"}
    for language, code, shown in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            printed = capsys.readouterr().out
        else:
            command = ["bash", "-euo", "pipefail", "-c", code]
            printed = subprocess.check_output(command, env=WITH_COMMAND, text=True)
        assert printed == shown, code


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {target for target, _ in links(ROOT / "README.md")}
    assert set(PAGES) - listed <= {ROOT / "README.md", ROOT / "docs/index.md"}


def test_the_api_reference_lists_every_public_name():
    listed = re.findall(r"~leveret\.(\w+)", (ROOT / "docs/api.md").read_text())
    assert {*listed, "__version__"} == set(lv.__all__)


def test_the_demo_learns(capsys):
    runpy.run_path(str(ROOT / "examples/unicode_categories.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert float(re.search(r"accuracy ([\d.]+)", printed)[1]) > 0.9
    assert "LATIN CAPITAL LETTER HARE: Lu" in printed


def test_the_streaming_example_learns(capsys):
    runpy.run_path(str(ROOT / "examples/stream_parquet.py"), run_name="__main__")
    assert re.match(r"120,000 rows: .*accuracy=1.0", capsys.readouterr().out)


def test_the_shell_example_picks_the_cheapest_class():
    script = ROOT / "examples/command_line.sh"
    assert subprocess.check_output(["bash", script], env=WITH_COMMAND, text=True) == "3 order7\n"
