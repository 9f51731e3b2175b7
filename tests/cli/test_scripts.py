"""What shell scripts rely on: spellings, streams, exit codes and output."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from command import PROGRAM, answers, leveret, model_bytes, process, refusal, write

import leveret as lv
from leveret._cli import flags as all_flags

TREES = "1 |a oak |b acorn\n2 |a elm |b samara\n3 |a fig |b fruit\n"
COSTS = "1:0 2:1 3:2 | oak\n3:1 2:0 | elm\n1:1 2:1 3:0 | fig\n"
BLOCKS = "1:1 | sweet lemon\n2:0 | sour lemon\n\n2:1 | sour date\n1:0 | sweet date\n\n"
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


@pytest.mark.parametrize(
    "flags",
    [
        "--oaa=3 -b20 -qab -l0.25 -P1 -ddata.vw",
        "data.vw --oaa 3 --bit_precision=20 --quadratic ab --learning_rate .25",
        "--oaa 3 -b 20 -l 25e-2 -ck --save_resume --strict_parse --interactions ab data.vw",
    ],
)
def test_spellings(flags):
    expected = model_bytes("--oaa 3 -b 20 -q ab -l 0.25", TREES)
    assert model_bytes(flags) == expected


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--cb_explore 2", "--cb_explore is a Vowpal Wabbit flag"),
        ("--pases 2", "did you mean --passes?"),
        ("--oaa", "needs a value"),
        ("--oaa three", "'three'"),
        ("--oaa 3 --oaa 4", "twice"),
        ("--oaa 3 --csoaa 3", "cannot be combined"),
        ("--oaa 999999999", "262144"),
        ("-b 60", "60"),
        ("--l2 -1", "-1"),
        ("--probabilities", "needs --oaa"),
        ("--csoaa 3 --loss_function logistic", "regresses on costs"),
        ("--csoaa_ldf m --loss_function hinge", "regresses on costs"),
        ("--save_every 5", "needs -f"),
        ("-i model --oaa 4", "trained with --oaa 3"),
        ("-i model -q ab", "trained without"),
    ],
)
def test_bad_flags_are_refused_by_name(flags, cause):
    leveret("--oaa 3 -f model", TREES)
    assert cause in refusal(flags, TREES, code=2)


def test_missing_and_empty_input():
    assert "nowhere.vw: No such file" in refusal("-d nowhere.vw")
    assert "the input is empty" in refusal("-f model", "")


def test_every_flag_is_in_the_help_and_the_docs():
    page = (Path(__file__).parents[2] / "docs/command-line.md").read_text()
    for table, command in [(all_flags.RUN, "--help"), (all_flags.MERGE, "merge -h")]:
        names = {name for group in table.values() for flag in group for name in flag.spellings}
        for text in (leveret(command).output, page):
            assert names <= set(re.findall(r"--?\w+", text))


def test_the_installed_command_starts_without_numpy():
    script = Path(sys.executable).with_name("leveret")
    assert (
        subprocess.check_output([script, "--version"], text=True) == f"leveret {lv.__version__}\n"
    )
    command = [sys.executable, "-X", "importtime", script, "--oaa", "3", "-f", "model"]
    imports = subprocess.run(
        command, input=TREES, capture_output=True, text=True, check=True
    ).stderr
    assert "leveret._core" in imports
    assert not re.search("numpy|pyarrow", imports)


def test_quiet_prints_nothing():
    finished = leveret("--oaa 3 --quiet", TREES)
    assert (finished.output, finished.log) == ("", "")


@pytest.mark.parametrize(
    ("flags", "training", "question", "expected"),
    [
        ("--oaa 4", TREES, "|a elm |b samara\n", "2\n"),
        ("--oaa 4", "1 | x\n2 10 | x\n3 | x\n", "'id | x\n", "2 id\n"),
        ("--woaa 3", TREES, "|a fig |b fruit\n", "3\n"),
        ("--woaa 3 --costing 5", TREES, "|a fig |b fruit\n", "3\n"),
        *[
            (flags, COSTS, "1 2 3 | oak\n2 3 | oak\n| fig\n", "1\n2\n3\n")
            for flags in ("--csoaa 3", "--wap 3", "--wap 3 --loss_function logistic")
        ],
        *[
            (f"{flags} -q :: --ring_size 1024", BLOCKS, question, "0\n4\n\n")
            for flags in ("--csoaa_ldf multiline", "--csoaa_ldf mc", "--wap_ldf m")
            for question in (
                "1 | sweet lemon\n4 | sour lemon\n\n",
                "shared | lemon\n1 | sweet\n4 | sour",
            )
        ],
    ],
)
def test_training_from_standard_input_then_predicting(flags, training, question, expected):
    process(f"{flags} -f model", input=training * 20, check=True)
    assert answers("-t -i model", question).output == expected


def test_a_block_of_any_length():
    block = "".join(f"{n}:{int(n != 2999)} | c{n}\n" for n in range(1, 5001)) + "\n"
    assert answers("--csoaa_ldf mc", block * 2).lines[5001:].index("2999") == 2998


@pytest.mark.parametrize(
    ("flags", "example", "lines"),
    [("--oaa 3", "2 | elm\n", 1), ("--csoaa_ldf m", "2:0 | a\n\n", 2)],
)
def test_a_pipe_gets_each_answer_as_its_example_arrives(flags, example, lines):
    command = [*PROGRAM, *flags.split(), "-p", "/dev/stdout", "--quiet"]
    with subprocess.Popen(command, text=True, **PIPES) as job:
        for _ in range(3):
            job.stdin.write(example)
            job.stdin.flush()
            answer = [job.stdout.readline() for _ in range(lines)]
        assert answer[0] == "2\n"
        assert job.communicate() == ("", "")


def test_a_closed_pipe_ends_quietly():
    write("data.vw", TREES * 100_000)
    command = [*PROGRAM, "--oaa", "3", "-p", "/dev/stdout", "--quiet", "data.vw"]
    with subprocess.Popen(command, **PIPES) as job:
        job.stdout.readline()
        job.stdout.close()
        assert (job.stderr.read(), job.wait()) == (b"", 0)


def test_redirected_output_keeps_its_place_among_other_commands():
    write("data.vw", TREES)
    script = '(echo first; "$@" --oaa 3 --quiet -p /dev/stdout data.vw; echo last) > out'
    subprocess.run(["sh", "-c", script, "sh", *PROGRAM], check=True)
    assert Path("out").read_text().split() == ["first", *answers("--oaa 3 data.vw").lines, "last"]


def test_costing_follows_its_seed():
    flags, text = "--oaa 3 --costing 4 --readable_model", "1 3 | a\n2 | b\n3 0.5 | c\n" * 9
    for name, seed in [("first", 1), ("again", 1), ("other", 2)]:
        leveret(f"{flags} {name} --random_seed {seed}", text)
    assert Path("first").read_text() == Path("again").read_text() != Path("other").read_text()


def test_input_sorted_by_label_gets_a_warning():
    lines = TREES.splitlines(keepends=True) * 1000
    assert "shuffle" in leveret("--oaa 3", "".join(sorted(lines))).log
    assert "shuffle" not in leveret("--oaa 3", "".join(lines)).log
