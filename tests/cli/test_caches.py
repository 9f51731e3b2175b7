"""A cache serves runs with other flags, and gives what its text gives."""

import os
from pathlib import Path

import pytest
from command import answers, attempt, leveret, model_bytes, process, refusal, write

TEXT = "1 2 'a |t oak leaf |u x:2\n\n-1 |t elm bark leaf |v y\n|t fig\n1 |u x |t ash\n" * 4
ALONE = "--cache_file cache --no_stdin"


def cached(flags, text, name="cache"):
    leveret(f"{flags} --cache_file {name}", text)
    os.remove("data.vw")


@pytest.mark.parametrize("made_with", ["", "--binary --ignore t -q uv --audit", "--oaa 2 --keep u"])
@pytest.mark.parametrize(
    "flags",
    [
        "-q tt",
        "--ngram 2 --skips 1 --noconstant",
        "--binary",
        "--oaa 3",
        "--oaa 2 --named_labels=-1,1",
        "--ignore u --sort_features",
        "--keep tv -q :: --passes 3",
        "--csoaa 2 --skip_bad_lines -t",
    ],
)
def test_a_cache_without_its_text(made_with, flags):
    cached(made_with, TEXT)
    found = model_bytes(f"{flags} {ALONE} -p ours")
    assert found == model_bytes(f"{flags} -p expected", TEXT)
    assert Path("ours").read_text() == Path("expected").read_text()


def test_labels_that_were_bad_when_the_cache_was_made():
    text = "1 | a\n1.5 | b\n1 | x:inf\n2 | c\n"
    process("--oaa 2 --skip_bad_lines --cache_file cache", input=text, check=True)
    assert answers(f"--skip_bad_lines {ALONE}").output == answers("--skip_bad_lines", text).output
    assert "cache, line 2: found class '1.5'" in refusal(f"--oaa 2 {ALONE}")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--hash_seed 3", "--hash_seed"), ("--audit", "names"), ("--csoaa_ldf m", "kind of label")],
)
def test_what_a_cache_cannot_give_is_named(flags, cause):
    cached("", TEXT)
    assert cause in refusal(f"{flags} {ALONE}")


@pytest.mark.parametrize("flags", ["", "--passes 3 --holdout_period 3", "--holdout_after 25"])
def test_several_caches_are_one_text(flags):
    more = "2 |t yew\n0 |t oak\n" * 5
    cached("", TEXT.rstrip(), "first")
    write("more.vw", more)
    leveret("--cache_file second more.vw")
    both = f"{flags} --cache_file first --cache_file second --no_stdin"
    assert model_bytes(both) == model_bytes(flags, TEXT + more)
    os.remove("data.vw")
    write("more.vw", "5 |t box\n")
    assert model_bytes(both) == model_bytes(flags, TEXT + "5 |t box\n")


def test_several_caches_that_do_not_all_exist():
    both = "--cache_file first --cache_file second"
    assert "only first is made" in leveret(both, TEXT).log
    assert "no cache second" in refusal(f"{both} --no_stdin", code=2)
    assert "reading first, and not data.vw" in attempt(f"{both} data.vw").log
