"""Every row has its line, outputs change together, and no reader holds up a signal."""

import os
import pty
import re
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest
from command import PROGRAM, answers, attempt, leveret, process, refusal, scores, write

TREES = "1 | oak\n2 | elm\n3 | fig\n"
COSTS = "1:0 2:1 3:1 | oak\n1:1 2:0 3:1 | elm\n1:1 2:1 3:0 | fig\n"
SIGNS = "1 | oak\n-1 | elm\n"
BLOCK = "1:1 | oak\n2:0 | elm\n\n"


@pytest.mark.parametrize("audit", ["", "--audit"])
@pytest.mark.parametrize(
    ("flags", "training", "written", "meant"),
    [
        *[("--oaa 3", TREES, f"{label} '7 | elm", "'7 | elm") for label in ("0", "9 2", "?", ".5")],
        ("--woaa 3 --named_labels 1,2,3", TREES, "none | elm", "| elm"),
        ("--binary", SIGNS, "2 | elm", "| elm"),
        ("", SIGNS, "nan | elm", "| elm"),
        ("", SIGNS, "NA 1 0.25 | elm", "0 0 0.25 | elm"),
        ("--loss_function logistic", SIGNS, "-999 | elm", "| elm"),
        *[("--csoaa 3", COSTS, f"{label} | elm", "| elm") for label in ("0", "0:0", "?")],
        ("--wap 3", COSTS, "1:? 3:0 | elm", "1 3 | elm"),
        ("--csoaa_ldf m", BLOCK, "1:? | oak\n2:? | elm\n", "1 | oak\n2 | elm\n"),
    ],
)
def test_a_placeholder_label_is_answered_and_adds_no_loss(flags, training, written, meant, audit):
    leveret(f"{flags} -f model", training * 5)
    found = leveret(f"-t -i model {audit} -p p -r r", f"{training}{written}\n{written}\n")
    expected = leveret("-t -i model -p good_p -r good_r", f"{training}{meant}\n{meant}\n")
    assert Path("p").read_text() == Path("good_p").read_text()
    assert Path("r").read_text() == Path("good_r").read_text()
    assert found.loss == expected.loss
    (warning,) = re.findall("warning: .*", found.log)
    assert "2 examples had a label" in warning
    assert f"line {len(training.splitlines()) + 1}: " in warning
    assert attempt("-i model", f"{written}\n").code == 1


@pytest.mark.parametrize(
    ("flags", "line"),
    [("--csoaa 3", "1 7 | a"), ("--csoaa 3", "1 ? | a"), ("--oaa 3", "? | a:inf"), ("", "? x | a")],
)
def test_a_test_does_not_guess_at_more_than_the_label(flags, line):
    assert "line 1: " in refusal(f"-t {flags}", f"{line}\n")


@pytest.mark.parametrize("mode", ["", "-t", "-c", "--audit"])
def test_a_skipped_row_has_an_empty_line(mode):
    leveret("--oaa 3 -f model", TREES)
    bad = "1 | x:inf\n"
    leveret(f"-i model {mode} -p good_p -r good_r", TREES)
    leveret(f"-i model {mode} --skip_bad_lines -p p -r r", bad + TREES.replace("\n", f"\n{bad}"))
    for name in "pr":
        assert Path(name).read_text() == "\n" + Path(f"good_{name}").read_text().replace(
            "\n", "\n\n"
        )


@pytest.mark.parametrize("form", ["", "--csoaa_rank", "--probabilities"])
@pytest.mark.parametrize("second", ["2:0 | x:inf", "2 | b", "2:? | b", "2:0 3:1 | b"])
def test_a_skipped_block_has_all_its_lines(form, second):
    def text(line):
        return f"shared | s\n1:1 | a\n{line}\n3:1 | c\n\n{BLOCK}1:1 | a\n{line}"

    for output in (answers, scores):
        good = output(f"--csoaa_ldf m {form}", text("2:0 | b")).lines
        kept = [line for line in output(f"--csoaa_ldf m {form}", BLOCK).lines if line]
        found = output(f"--csoaa_ldf m {form} --skip_bad_lines", text(second)).lines
        assert len(found) == len(good)
        start = good.index("") + 1 if output is answers else 4
        assert found[start : start + len(kept)] == kept == [line for line in found if line]


OUTPUTS = {"-p": "p", "-r": "r", "-f": "f", "--readable_model": "m", "--invert_hash": "i"}


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux")
@pytest.mark.parametrize("existing", [True, False])
@pytest.mark.parametrize("failing", [*OUTPUTS, "no labels", "bad line"])
def test_outputs_change_together_or_not_at_all(failing, existing):
    before = dict.fromkeys(OUTPUTS.values() if existing else (), "old")
    for name, content in before.items():
        write(name, content)
    flags = [f"{flag} {'/dev/full' if flag == failing else name}" for flag, name in OUTPUTS.items()]
    refusal(
        " ".join(flags), {"no labels": "| a\n", "bad line": "1 | a\nx | b\n"}.get(failing, TREES)
    )
    assert {name: Path(name).read_text() for name in os.listdir() if name != "data.vw"} == before
    leveret(" ".join(f"{flag} {name}" for flag, name in OUTPUTS.items()), TREES)
    assert sorted(os.listdir()) == sorted(["data.vw", *OUTPUTS.values()])
    assert all(Path(name).read_bytes() != b"old" for name in OUTPUTS.values())


def stop_when(stuck, flags, number=signal.SIGTERM, **streams):
    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    job = subprocess.Popen([*PROGRAM, *flags.split()], preexec_fn=heed_ctrl_c, **streams)
    try:
        deadline = time.monotonic() + 60
        while not stuck():
            assert time.monotonic() < deadline
            assert job.poll() is None
            time.sleep(0.01)
        time.sleep(0.1)
        job.send_signal(number)
        assert job.wait(20) == 128 + number
    finally:
        job.kill()
        job.wait()
    assert not os.path.exists("model")


@pytest.mark.parametrize(
    ("flags", "number"),
    [
        ("-p /dev/stdout --threads 1", signal.SIGTERM),
        ("-p /dev/stdout --threads 3", signal.SIGINT),
        ("-r /dev/stdout", signal.SIGTERM),
        ("--audit", signal.SIGTERM),
        ("-P 1", signal.SIGINT),
        ("--invert_hash /dev/stdout", signal.SIGTERM),
    ],
)
def test_a_signal_while_the_pipe_is_full(flags, number):
    write("data.vw", "".join(f"{TREES}1 | w{n}\n" for n in range(30_000)))
    reader, writer = os.pipe()

    def is_full():
        return not select.select([], [writer], [], 0)[1]

    stop_when(is_full, f"--oaa 3 -f model {flags} data.vw", number, stdout=writer, stderr=writer)
    os.close(writer)
    with open(reader, "rb") as pipe:
        assert pipe.read().endswith(b"\n")
    assert answers("-t -i model.interrupted", "| elm\n").lines == ["2"]


@pytest.mark.parametrize("flags", ["-d fifo", "data.vw -p fifo", "data.vw --readable_model fifo"])
def test_a_signal_while_nobody_opens_the_fifo(flags):
    write("data.vw", TREES)
    os.mkfifo("fifo")
    with open("log", "wb") as log:
        stop_when(lambda: "Output pred" in Path("log").read_text(), f"-f model {flags}", stderr=log)
    assert "model.interrupted" in Path("log").read_text()
    leveret("-t -i model.interrupted data.vw")


def test_fifos_whose_other_ends_come_late():
    os.mkfifo("in")
    os.mkfifo("out")
    with subprocess.Popen([*PROGRAM, "-d", "in", "-p", "out", "--quiet"]) as job:
        time.sleep(0.5)
        with open("out") as found:
            time.sleep(0.3)
            write("in", TREES)
            assert found.read() == answers("", TREES).output
    assert job.returncode == 0


HOSTILE = "a\x1b[2J\x07\x7f\x9bé"
SHOWN = r"a\x1b[2J\x07\x7f\x9bé"


def test_control_characters_are_shown_and_not_obeyed():
    flags = f"--oaa 2 --named_labels {HOSTILE},b -P 1 --audit --invert_hash names -p {HOSTILE}"
    finished = leveret(flags, f"{HOSTILE} '{HOSTILE} |{HOSTILE} {HOSTILE}\n")
    message = refusal(f"-d missing{HOSTILE}")
    for text in (finished.log, finished.output, Path("names").read_text(), message):
        assert SHOWN in text
        assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f]", text)
    assert Path(HOSTILE).read_text().endswith(f" {HOSTILE}\n")


def test_tags_at_a_terminal():
    ours, theirs = pty.openpty()
    process(
        "-p /dev/stdout --quiet", input=f"1 '{HOSTILE} | a\n", capture_output=False, stdout=theirs
    )
    assert os.read(ours, 1000).decode().rstrip() == f"0 {SHOWN}"
    os.close(ours)
    os.close(theirs)
