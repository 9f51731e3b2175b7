"""The parity promise, against the `vowpalwabbit` wheel."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command import PROBABILITIES, leveret, near
from reference import run as run_twin
from sklearn.datasets import load_digits
from vw_samples import (
    NAMES,
    blocks,
    class_label,
    cost_label,
    count_label,
    named_label,
    pixel_lines,
    real_label,
    sign_label,
    single_lines,
)
from vw_wheel import run_vw

NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?")


def numbers(text):
    return np.array([float(found) for found in NUMBER.findall(text)])


def assert_same_text(ours, theirs):
    """The same words and layout, and 99.9% of the numbers within the promised tolerance."""
    assert NUMBER.sub("#", ours) == NUMBER.sub("#", theirs)
    found, expected = numbers(ours), numbers(theirs)
    assert np.mean(abs(found - expected) <= 1e-3 * np.maximum(1, abs(expected))) >= 0.999


def assert_parity(flags, text, compared=("raw", "answers")):
    vw = run_vw(Path(), text, flags)
    finished = leveret(f"{flags} -r our_raw -p our_answers", text)
    for name in compared:
        assert_same_text(Path(f"our_{name}").read_text(), Path(name).read_text())
    assert finished.loss == pytest.approx(vw.average_loss, abs=0.002)


@pytest.mark.parametrize(
    ("label_for", "flags"),
    [
        (real_label, ""),
        (real_label, "--sgd -l 0.02"),
        (real_label, "--loss_function quantile --quantile_tau 0.3"),
        (real_label, "--l1 0.001 --l2 0.002 --link glf1"),
        (real_label, "--min_prediction -0.25 --max_prediction 0.5 --hash all --hash_seed 5"),
        (real_label, "-q :: --cubic aab --ignore c"),
        (real_label, "--ngram 3 --skips 1 -q ab -q ba --leave_duplicate_interactions"),
        (real_label, "--passes 3 --holdout_off --decay_learning_rate 0.5"),
        (real_label, "--passes 20 --holdout_period 4 --early_terminate 2 -l 4"),
        (real_label, "--initial_t 3"),
        (sign_label, "--loss_function logistic --link logistic"),
        (sign_label, "--binary --loss_function hinge --classweight=-1:3"),
        (class_label, "--oaa 5 -q ab"),
        (class_label, "--oaa 5 --loss_function logistic --classweight 2:4"),
        (named_label, f"--oaa 5 --named_labels {','.join(NAMES)}"),
        (cost_label, "--csoaa 5"),
        (real_label, "--ftrl"),
        (sign_label, "--ftrl --loss_function logistic --ftrl_alpha 0.1 --l1 0.6 --l2 1 -q ab"),
        (class_label, "--oaa 5 --ftrl --ftrl_beta 2 --loss_function logistic"),
        (cost_label, "--csoaa 5 --ftrl"),
        (real_label, "--affix=-2a,+3,1b --spelling a --spelling _ -q ::"),
        (real_label, "--affix 2a --ignore a --ngram 2 --hash all --sparse_weights"),
        (class_label, "--oaa 5 --ignore_linear a --ignore_linear c -q ab"),
        (count_label, "--loss_function poisson --link poisson"),
        (count_label, "--loss_function poisson --adaptive -l 0.1"),
        (cost_label, "--csoaa 5 --sgd -l 0.02 -q ab"),
    ],
)
def test_generated_lines(label_for, flags):
    assert_parity(f"{flags} -b 18", single_lines(label_for, 300))


@pytest.mark.parametrize(
    ("label_for", "flags"),
    [
        (real_label, "-b 18"),
        (real_label, "-b 8"),
        (real_label, "-b 18 --l1 1e-4 --l2 0.002"),
        (sign_label, "-b 18 --loss_function logistic"),
        (class_label, "-b 18 --oaa 5"),
        (cost_label, "-b 18 --csoaa 5"),
    ],
)
def test_lines_of_pixels(label_for, flags):
    assert_parity(flags, pixel_lines(label_for, 150))


@pytest.mark.parametrize("problem", ["--csoaa_ldf m", "--csoaa_ldf mc", "--wap_ldf m"])
@pytest.mark.parametrize("flags", ["--ftrl", "--ignore_linear s -q sb --affix 2s,-1b"])
def test_later_additions_on_blocks(problem, flags):
    assert_parity(f"{problem} {flags} -b 18", blocks(60), compared=["raw"])


COLONS = ["note: slow x", "note: 5", "a:", "b a: ", "x :) :-)", ": x", "b :", "a::", ": 3 7: 2 7:"]
REPEATS = "|b 9 3 x x |a 7:2 3 7:5 7:-1 1027:4 259:0.5 |ab z z:3"


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        ("", "".join(f"{n % 4} |t {line}\n" for n, line in enumerate(COLONS * 3))),
        ("", "1 |t: 2 a\n0 |t a\n" * 3),
        ("--csoaa 3", "1::2 2:0: 3:1 | a\n1: 2: 3: | a\n2: 3 | a\n" * 3),
        ("--csoaa_ldf m", "1::2 | a\n2:0: | b\n\n" * 3),
        ("--sort_features -q ab -q aa", f"1 {REPEATS}\n-1 |a 7 7 3 |b x\n" * 4),
        ("--sort_features --oaa 3 -q aa", f"1 {REPEATS}\n3 |a 7 7 3 |b x\n" * 4),
        (
            "--sort_features --csoaa_ldf m -q ab",
            f"shared |a 3 3\n1:2 {REPEATS}\n2:0 |b x x\n\n" * 4,
        ),
    ],
)
def test_loose_colons_and_sorted_features(flags, text):
    assert_parity(f"{flags} -b 10", text, compared=["raw"])
    assert leveret(f"{flags} -b 10", text).loss == near(
        run_twin(text, f"{flags} -b 10").average_loss
    )


def test_weights_as_text_in_a_test_run():
    text = "1 |a x:2 |b y:3\n2 |a x:0.5 z:5\n"
    run_vw(Path(), text, "-b 18 -f their_model")
    leveret("-b 18 -f our_model", text)
    vw_prints("-t -i their_model -d data.vw --invert_hash theirs --readable_model theirs_plain")
    leveret("-t -i our_model -d data.vw --invert_hash ours --readable_model ours_plain")
    for ending in ("", "_plain"):
        ours, theirs = (Path(name + ending).read_text().splitlines() for name in ("ours", "theirs"))
        assert len(ours[11:]) == 4
        assert_same_text("\n".join(ours[11:]), "\n".join(theirs[-4:]))


def test_a_limit_on_examples():
    assert_parity("--examples 40 -b 18", single_lines(real_label).replace("\n\n", "\n"))


@pytest.mark.parametrize("flags", ["--scores", PROBABILITIES])
def test_a_number_per_class(flags):
    labelled = re.sub(r"(?m)^ .*\n", "", single_lines(class_label))
    assert_parity(f"--oaa 5 -b 18 {flags}", labelled, compared=["answers"])


@pytest.mark.parametrize(
    "flags",
    [
        "--csoaa_ldf m -q sb",
        "--csoaa_ldf multiline --csoaa_rank -q sa",
        "--csoaa_ldf mc -q sa",
        "--csoaa_ldf multiline-classifier --loss_function logistic",
        "--wap_ldf m -q sb -q ab",
    ],
)
def test_generated_blocks(flags):
    assert_parity(f"{flags} -b 18", blocks(150))


@pytest.mark.parametrize("flags", ["--oaa 10", "--oaa 10 --loss_function logistic", "--csoaa 10"])
def test_digits(flags):
    def label(digit):
        costs = " ".join(f"{other + 1}:{int(other != digit)}" for other in range(10))
        return costs if "csoaa" in flags else digit + 1

    images, digits = load_digits(return_X_y=True)
    lines = [
        f"{label(digit)} | " + " ".join(f"{at}:{x:g}" for at, x in enumerate(image) if x) + "\n"
        for image, digit in zip(images, digits, strict=True)
    ]
    assert_parity(f"{flags} -b 18", "".join(lines[:1000]), compared=["raw"])
    assert_parity(f"{flags} -b 18", "".join(lines), compared=[])


def vw_prints(flags):
    command = [sys.executable, "-m", "vowpalwabbit", *shlex.split(flags)]
    return subprocess.run(command, capture_output=True, text=True, check=True)


@pytest.mark.parametrize(
    ("label_for", "flags"),
    [(sign_label, "-P 20"), (class_label, "--oaa=5 -P1.5"), (cost_label, "--csoaa 5")],
)
def test_the_progress_table_and_summary(label_for, flags):
    ours = leveret(f"{flags} -b 18", single_lines(label_for)).log
    theirs = vw_prints(f"{flags} -b 18 -d data.vw").stderr
    table_on = [log[log.index("average  since") :].split() for log in (ours, theirs)]
    assert_same_text(*map(" ".join, table_on))


@pytest.mark.parametrize("reduction", ["", "--oaa 3"])
def test_audit_and_weights_as_text(reduction):
    flags = f"{reduction} -b 18 -q ab --audit --predict_only_model --invert_hash"
    ours = leveret(f"{flags} ours", "1 |a x:2 |b y:3\n2 |a x:0.5 z:5 |b y:7\n")
    theirs = vw_prints(f"{flags} theirs -d data.vw")
    assert_same_text(*("\t".join(sorted(text.split())) for text in (ours.output, theirs.stdout)))
    weights = [Path(name).read_text().splitlines()[11:] for name in ("ours", "theirs")]
    assert len(weights[0]) >= 6
    assert_same_text(*map("\n".join, weights))
