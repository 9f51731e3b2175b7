"""No fault of the machine, and no input, loses a model or puts nonsense into one."""

import ctypes
import gzip
import os
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from command import PROGRAM, answers, attempt, leveret, model_bytes, process, refusal, write

import leveret as lv

TREES = "1 | oak\n2 | elm\n3 | fig\n"


def distinct_words(lines, per_line=50):
    return "".join(
        f"{n % 3 + 1} | {' '.join(f'w{n}_{m}' for m in range(per_line))}\n" for n in range(lines)
    )


@pytest.fixture
def earlier():
    """A model at `model`, which has to be there afterwards."""
    leveret("--oaa 3 -f model", TREES * 3)
    saved = Path("model").read_bytes()
    yield
    assert Path("model").read_bytes() == saved


def limited(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_a_kill_during_a_save(earlier):
    write("big.vw", distinct_words(8000))
    flags = ["--oaa", "64", "--quiet", "-f", "model", "big.vw"]
    with subprocess.Popen([*PROGRAM, *flags]) as saving:
        wait_for(lambda: any(draft.stat().st_size for draft in Path().glob(".leveret-*")))
        saving.kill()
    assert saving.returncode == -signal.SIGKILL


@pytest.mark.parametrize("output", ["-f model", "-p model", "--cache_file cache -f model"])
def test_a_disk_that_fills_up(earlier, output):
    write("big.vw", distinct_words(3000, 2))
    finished = process(f"--oaa 3 {output} big.vw", preexec_fn=limited(resource.RLIMIT_FSIZE, 4096))
    assert finished.returncode == 1
    assert "File too large" in finished.stderr.splitlines()[-1]
    assert sorted(os.listdir()) == ["big.vw", "data.vw", "model"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux")
@pytest.mark.parametrize("flag", ["-f", "-p", "-r", "--readable_model"])
def test_a_device_without_space(flag):
    assert "/dev/full: No space left" in refusal(f"--oaa 3 {flag} /dev/full", TREES)


def test_a_denied_write_is_found_before_training(earlier, tmp_path):
    def without_privileges():
        if os.getuid() == 0:
            # Without this capability, write protection holds for root too.
            pr_capbset_drop, cap_dac_override = 24, 1
            assert ctypes.CDLL(None).prctl(pr_capbset_drop, cap_dac_override, 0, 0, 0) == 0

    os.chmod("model", 0o444)
    finished = process("--oaa 3 -f model data.vw", preexec_fn=without_privileges)
    assert finished.returncode == 1
    assert finished.stderr.startswith("leveret: error: model: ")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-f missing/model", "No such file"),
        ("-f .", "Is a directory"),
        ("-f missing/", "No such file"),
        ("-f data.vw/model", "Not a directory"),
        ("-p data.vw", "would overwrite the data"),
        ("-i model -p model", "would overwrite the model"),
        ("-f new -p ./new", "would overwrite the output of -f"),
    ],
)
def test_an_output_that_cannot_be_is_found_before_training(earlier, flags, cause):
    finished = attempt(f"--oaa 3 {flags}", TREES)
    assert finished.code != 0
    assert cause in finished.log.splitlines()[0]
    assert Path("data.vw").read_text() == TREES


def damaged(data, count=60):
    """Cut short, or with one byte changed."""
    for at in {0, len(data) - 1, *random.Random(0).choices(range(len(data)), k=count)}:
        yield data[:at]
        yield data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]


def test_damaged_models(earlier):
    for data in damaged(Path("model").read_bytes()):
        write("broken", data)
        assert "broken" in refusal("-i broken -f model", TREES)
        with pytest.raises(lv.ModelFileError):
            lv.load("broken")


def test_damaged_caches_give_an_error_or_the_right_model(earlier):
    expected = model_bytes("--oaa 3 -c", distinct_words(9, 3))
    for data in damaged(Path("data.vw.cache").read_bytes()):
        write("data.vw.cache", data)
        assert "data.vw.cache" in refusal("--oaa 3 --cache_file data.vw.cache --no_stdin -f model")
        finished = attempt("--oaa 3 -c data.vw -f new")
        assert "cache" in finished.log if finished.code else Path("new").read_bytes() == expected
    assert model_bytes("--oaa 3 -c -k data.vw") == expected


def test_damaged_gzip_files(earlier):
    packed = gzip.compress(distinct_words(30, 3).encode())
    for data in damaged(packed[10:]):  # gzip does not check its first ten bytes
        assert "data.vw" in refusal("--oaa 3 -f model", packed[:10] + data)


def test_a_memory_cap(earlier):
    write("big.vw", distinct_words(4000))
    cap = limited(resource.RLIMIT_AS, 2 << 30)
    finished = process("--oaa 4000 -b 34 -f model big.vw", preexec_fn=cap)
    assert finished.returncode == 1
    assert "out of memory" in finished.stderr.splitlines()[-1]
    assert process("--oaa 4000 -b 34 data.vw", preexec_fn=cap).returncode == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_beside_the_target(earlier, number):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    flags = ["--oaa", "3", "-f", "model", "-p", "/dev/stdout"]

    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen([*PROGRAM, *flags], text=True, preexec_fn=heed_ctrl_c, **pipes) as job:
        job.stdin.write("3 | yew\n")
        job.stdin.flush()
        job.stdout.readline()
        job.send_signal(number)
        assert job.wait(10) == 128 + number
        assert "model.interrupted" in job.stderr.read()
    assert answers("-t -i model.interrupted", "| yew\n").lines == ["3"]


def test_checkpoints_outlast_a_bad_line():
    refusal("--oaa 3 --save_every 4 -f model", TREES * 3 + "9 | bad\n")
    eight_lines = "".join((TREES * 3).splitlines(keepends=True)[:8])
    assert Path("model").read_bytes() == model_bytes("--oaa 3", eight_lines)


def test_bad_lines_can_be_skipped_and_are_counted():
    expected = model_bytes("--oaa 3", TREES)
    text = "9 | ash\n1 | oak\n1 | x:inf\n2 | elm\n3 | fig\n"
    finished = leveret("--oaa 3 --skip_bad_lines --quiet -f model", text)
    assert "skipped 2 bad examples" in finished.log
    assert "line 1: " in finished.log
    assert "line 3: " in finished.log
    write("clean", expected)
    assert (
        answers("-t --scores -i model", TREES).output
        == answers("-t --scores -i clean", TREES).output
    )


def numbered(count):
    return " ".join(map(str, range(count)))


@pytest.mark.parametrize(
    ("flags", "make_text"),
    [
        ("", lambda: "1 | " + "a" * (65 << 20)),
        ("--csoaa_ldf m", lambda: "1:0 | a\n" * (2**20 + 1)),
        ("--cubic abc", lambda: f"1 |a {numbered(9999)} |b {numbered(9999)} |c {numbered(9999)}"),
        ("--ngram 10 --skips 8", lambda: f"1 | {numbered(9999)}"),
        ("--interactions :::::", lambda: "1 " + "".join(f"|{chr(n)} x " for n in range(65, 123))),
    ],
)
def test_input_past_a_limit_is_refused_before_the_memory_is_taken(flags, make_text):
    write("data.vw", make_text())
    finished = process(f"{flags} data.vw", preexec_fn=limited(resource.RLIMIT_AS, 2 << 30))
    assert finished.returncode == 1
    assert "data.vw, line " in finished.stderr
    assert "limit" in finished.stderr.splitlines()[-1]


def test_a_model_header_past_the_limit_is_refused(earlier):
    saved = Path("model").read_bytes()
    write("broken", saved[:12] + (2**32 - 1).to_bytes(4, "little") + saved[16:])
    assert "broken" in refusal("-i broken", TREES)


@pytest.mark.parametrize(
    "mode",
    ["", "--sgd", "--adaptive", "--normalized", "--invariant", "--l2 1e-9 --power_t 1"],
)
@pytest.mark.parametrize(
    "problem",
    [
        "",
        "--loss_function quantile",
        "--oaa 2 --loss_function logistic",
        "--woaa 2 --loss_function hinge",
        "--csoaa 2",
        "--wap 2",
        "--csoaa_ldf mc",
        "--wap_ldf m",
    ],
)
def test_extreme_values_leave_every_number_finite(problem, mode):
    rng = random.Random(5)

    def example():
        weight = rng.choice([0, 1e-9, 1, 1e9])
        features = [
            " ".join(f"{rng.randrange(4)}:{rng.choice('-+')}1e{rng.randint(-30, 30)}" for _ in "ab")
            for _ in range(2)
        ]
        if "ldf" in problem:
            return f"1:{weight} | {features[0]}\n2:1 | {features[1]}\n\n"
        has_costs = "--csoaa" in problem or "--wap" in problem
        label = f"1:{weight} 2:1" if has_costs else f"{rng.randint(1, 2)} {weight}"
        return f"{label} | {features[0]}\n"

    text = "".join(example() for _ in range(400))
    leveret(f"{problem} {mode} -f model --readable_model weights", text)
    rows = Path("weights").read_text().splitlines()[11:]
    state = np.array([row.partition(":")[2].split() for row in rows], dtype=float)
    assert state.size
    assert np.isfinite(state).all()
    assert "nan" not in answers("-t -i model", text).output
