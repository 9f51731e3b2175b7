"""The code in the README, the docs and examples/ runs."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# That page starts Ray, so the distributed tests run it.
PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/distributed.md"})]
WITH_COMMAND = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_blocks_run_in_order(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    names = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    if page.name == "tutorial.md":
        assert capsys.readouterr().out == "".join(blocks(page, "text"))


@pytest.mark.parametrize("page", pages_with("bash"))
def test_bash_blocks_run_in_order(page, tmp_path):
    """Blocks marked `sh` install or benchmark, and are not run."""
    script = "\n".join(blocks(page, "bash"))
    subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], cwd=tmp_path, env=WITH_COMMAND, check=True
    )


@pytest.mark.parametrize("page", [*PAGES, ROOT / "docs/distributed.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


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
