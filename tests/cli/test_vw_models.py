"""Models that the `vowpalwabbit` wheel saved."""

import struct
from pathlib import Path

import numpy as np
import pytest
import vw_samples as samples
from command import answers, leveret, model_bytes, refusal, write
from reference.hashing import murmur3
from test_command_against_vw import assert_same_text
from vowpalwabbit import Workspace

import leveret as lv

LOGISTIC = "--loss_function logistic"
# The flags that a file stores, those that it does not, and the labels.
KINDS = [
    ("", "", samples.real_label),
    (
        "-q ab --cubic aab --ngram 2 --ngram a3 --skips 1 --hash_seed 3 --noconstant",
        "",
        samples.real_label,
    ),
    (
        "-q :: --hash all --ignore c --ignore_linear b --affix=-2a,3 --spelling _ -b 24",
        "",
        samples.real_label,
    ),
    ("--keep ab -q \\x20a --sparse_weights", "--sort_features", samples.real_label),
    ("--sgd -l 0.02 --power_t 0.3", "--initial_t 5", samples.real_label),
    ("--adaptive -l 0.1", "", samples.real_label),
    ("--normalized --invariant", "", samples.real_label),
    ("--link logistic", LOGISTIC, samples.sign_label),
    ("--binary", "--loss_function hinge", samples.sign_label),
    ("--link poisson", "--loss_function poisson", samples.count_label),
    ("--ftrl", "--ftrl_alpha 0.1 --l1 0.2", samples.real_label),
    ("--oaa 5", "", samples.class_label),
    ("--oaa 5 --per_model_save_load", "", samples.class_label),
    ("--oaa 5 --ftrl", f"{LOGISTIC} --probabilities", samples.class_label),
    (f"--oaa 5 --named_labels {','.join(samples.NAMES)}", "", samples.named_label),
    ("--csoaa 5 -q ab", "", samples.cost_label),
    ("--multilabel_oaa 5", "", samples.set_label),
    ("--csoaa_ldf m -q sb", "", None),
    ("--csoaa_ldf mc --csoaa_rank", "", None),
    ("--wap_ldf m", "", None),
]


def vw(flags, text):
    write("theirs.vw", text)
    Workspace(f"{flags} -d theirs.vw --quiet").finish()


def assert_same_run(flags, text):
    vw(f"-i m {flags} -p their_answers -r their_raw", text)
    finished = leveret(f"-i m {flags} -p answers -r raw", text)
    # VW prints no raw scores for these.
    name = "raw" if "multilabel" not in finished.log and "probabilities" not in flags else "answers"
    assert_same_text(Path(name).read_text(), Path(f"their_{name}").read_text())
    return finished


@pytest.mark.parametrize("state", ["", "--predict_only_model"])
@pytest.mark.parametrize(("stored", "unstored", "label"), KINDS, ids=[kind[0] for kind in KINDS])
def test_scores_and_further_training_are_vws(stored, unstored, label, state):
    text = samples.single_lines(label, 150) if label else samples.blocks(60)
    vw(f"{stored} {unstored} {state} -f m", text)
    assert_same_run(f"-t {unstored}", text)
    if not state:
        assert_same_run(unstored, text)
        leveret(f"-i m {unstored} -f ours", text)
        assert model_bytes("-i ours --no_stdin -d /dev/null") == Path("ours").read_bytes()


def test_penalties_that_are_owed_count():
    text = samples.single_lines(samples.real_label)
    vw("--l1 0.001 --l2 0.01 -f m", text)
    assert_same_run("-t --l1 0.001 --l2 0.01", text)


def test_a_model_saved_in_a_test_run_has_only_weights():
    text = samples.single_lines(samples.real_label)
    vw("-f first", text)
    vw("-t -i first -f m", text)
    assert answers("-t -i m", text).lines == answers("-t -i first", text).lines


def test_what_vw_did_not_store_is_said():
    text = samples.single_lines(samples.class_label)
    vw(f"--oaa 5 {LOGISTIC} -f m", text)
    assert "goes on with the squared loss" in leveret("-i m -f ours", text).log
    assert "does not store" not in leveret("-i ours", text).log + leveret("-t -i m", text).log
    vw(f"-t -i m {LOGISTIC} --probabilities -p theirs", text)
    model, rows = lv.load("m"), lv.read_vw("theirs.vw")
    expected = [
        [float(pair.split(":")[1]) for pair in line.split()[:5]]
        for line in Path("theirs").read_text().splitlines()
    ]
    np.testing.assert_allclose(model.predict_proba(rows), expected, atol=1e-5)
    with pytest.warns(UserWarning) as caught:
        model.partial_fit(rows).partial_fit(rows)
    assert sum("goes on with the logistic loss" in str(own.message) for own in caught) == 1
    vw("--oaa 5 --predict_only_model -f m", text)
    assert "without its training state" in leveret("-i m --sgd", text).log
    np.testing.assert_allclose(lv.load("m").compact().predict_proba(rows).sum(axis=1), 1)


def test_classes_from_zero():
    text = "0 | a\n1 | b\n2 | c\n" * 5
    vw("--oaa 3 -f m", text)
    assert answers("-t -i m", "1 | b\n0 | a\n").lines == ["1", "0"]
    assert answers("-t -i m --indexing 0", "| c\n").lines == ["2"]
    assert answers("-t -i m", "| c\n").lines == ["3"]
    leveret("-t -i m --indexing 0 -f ours --no_stdin")
    assert lv.load("ours").classes_.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "flag",
    ["--nn 3", "--cb 2", "--lrq ab2", "--boosting 2", "--plt 4 --loss_function logistic", "--coin"],
)
def test_a_model_with_what_we_lack_is_refused_by_name(flag):
    vw(f"{flag} -f m", "")
    with pytest.raises(lv.ModelFileError, match=flag.split()[0]):
        lv.load("m")


def test_damage_is_found_where_it_can_be():
    vw("--oaa 3 -f m", "1 | a\n2 | b\n")
    whole = Path("m").read_bytes()
    # A file that ends after a record of 16 bytes, or after its first weight, looks whole.
    first = len(whole) - 16 * 9
    ends = [
        end for end in range(len(whole)) if end < first or ((end - first) % 16 and end != first + 8)
    ]
    cuts = [whole[:end] for end in ends]
    changed = [
        whole.replace(b"oaa 3", b"oaa 4"),
        whole[:-12] + struct.pack("<3f", np.nan, 1, 1),
        whole + whole[-16:],
        whole + struct.pack("<I3f", 2**18, 1, 1, 1),
        whole + struct.pack("<I3f", 2**18 - 1, 1, 1, 1),
    ]
    for content in cuts + changed:
        write("bad", content)
        with pytest.raises(lv.ModelFileError):
            lv.load("bad")


def old_file(version, flags, rest):
    """As VW 8 writes one, with a range of 0 to 1 and 4 bits."""
    text = lambda content: [struct.pack("<I", len(content) + 1), content + b"\0"]  # noqa: E731
    numbers = [
        struct.pack("<f", 0),
        struct.pack("<f", 1),
        *(struct.pack("<I", n) for n in (4, 0, 0, 0)),
    ]
    pieces, checksum = [*text(b""), b"m", *numbers, *text(flags)], 0
    for piece in pieces:
        checksum = murmur3(piece, checksum)
    return b"".join([*text(version), *pieces, struct.pack("<2I", 4, checksum), rest])


@pytest.mark.parametrize(
    ("version", "rest"),
    [
        (b"8.1.1", b"\0" + struct.pack("<If", 3, 0.25)),
        (b"8.3.2", b"\0" + struct.pack("<Qf", 3, 0.25)),
        (b"8.6.1", b"\1" + bytes(112) + struct.pack("<I2f", 3, 0.25, 4)),
        (b"8.11.0", b"\1" + bytes(112) + struct.pack("<I3f", 3, 0.25, 4, 1)),
    ],
)
def test_files_of_version_8(version, rest):
    write("m", old_file(version, b"  --noconstant --link=identity --hash_seed 0", rest))
    assert answers("-t -i m", "| 3:2\n").lines == ["0.500000"]


def test_other_versions_and_flags_are_refused():
    write("m", old_file(b"7.10.2", b"", b"\0"))
    assert "7.10.2" in refusal("-t -i m --no_stdin")
    for flag in ("--bfgs", "--rank", "--lrq", "--daemon"):
        assert "does not support; " in refusal(flag, code=2)


@pytest.mark.parametrize(
    "problem", ["--woaa 5", "--wap 5", "--oaa 5 --loss_function softmax", "--oaa 200 --nn 4"]
)
def test_ftrl_learns_and_resumes_under_our_own_reductions(problem):
    text = samples.single_lines(
        samples.cost_label if "wap" in problem else samples.class_label, 600
    )
    lines, flags = text.splitlines(True), f"{problem} --ftrl"
    leveret(f"{flags} -f half", "".join(lines[:300]))
    assert model_bytes("-i half", "".join(lines[300:])) == model_bytes(flags, text)
    assert leveret("-t -i compared.lv", text).loss < 0.15
    assert "trained with FTRL" in refusal("merge half half -f both")
