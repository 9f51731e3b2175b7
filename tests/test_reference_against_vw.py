"""The plain Python twin computes what the `vowpalwabbit` wheel computes."""

from pathlib import Path

import pytest
from reference import Options, entries, parse, run
from vw_samples import (
    CLASS_COUNT,
    NAMES,
    blocks,
    class_label,
    cost_label,
    importance,
    named_label,
    real_label,
    sign_label,
    single_lines,
)
from vw_wheel import first_words, flattened, pair_values, run_vw

TOLERANCE = 1e-4


def with_table_size(flags: str) -> str:
    """The two programs differ in their default."""
    return flags if "-b " in flags else f"{flags} -b 18"


def close_to(expected):
    return pytest.approx(expected, rel=TOLERANCE, abs=TOLERANCE)


def assert_single_output_agrees(folder: Path, text: str, flags: str) -> None:
    flags = with_table_size(flags)
    vw, twin = run_vw(folder, text, flags), run(text, flags)
    assert flattened(twin.scores) == close_to([float(z) for z in first_words(vw.raw_lines)])
    assert twin.answers == close_to([float(p) for p in first_words(vw.answer_lines)])
    assert twin.average_loss == close_to(vw.average_loss)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--sgd -l 0.02",
        "--sgd -l 0.02 --initial_t 9 --power_t 0.3",
        "--adaptive -l 0.2",
        "--normalized -l 0.2",
        "--invariant",
        "--adaptive --normalized",
        "--adaptive --invariant",
        "--normalized --invariant --power_t 0.3",
        "--power_t 0.7 --initial_t 2 -l 1",
        "--loss_function quantile --quantile_tau 0.3",
        "--loss_function quantile --sgd -l 0.1",
        "--l1 0.01 --l2 0.02",
        "--min_prediction -0.25 --max_prediction 0.5 --link glf1",
        "--hash all --hash_seed 5 -b 5",
        "--hash_seed 7 --noconstant -b 5",
        "--ignore a -q ab -q bc",
        "--keep ab --keep ' '",
        "--ngram 3 --skips 2 -b 8",
        "--ngram a2 --ngram b3 --skips b1 -q ac -b 8",
        "-q ba -q ab -q aa --cubic bcb -b 8",
        "-q ba -q ab --cubic aba --leave_duplicate_interactions -b 8",
        "--interactions cba --interactions abbc -b 8",
        "-q :: -b 8",
        "-q b: --cubic c:: -b 8",
        "--cubic ::: --ignore a -b 8",
        "-q :: --leave_duplicate_interactions -b 8",
        "--passes 3 --holdout_off --decay_learning_rate 0.5",
        "--passes 20 --holdout_period 4 --early_terminate 2 -l 4",
        "--holdout_after 60",
    ],
)
def test_regression(tmp_path, flags):
    assert_single_output_agrees(tmp_path, single_lines(real_label), flags)


@pytest.mark.parametrize(
    "flags",
    [
        "--loss_function logistic --link logistic",
        "--loss_function logistic --adaptive -l 1 --l2 0.001",
        "--loss_function hinge",
        "--loss_function hinge --sgd -l 0.1",
        "--binary --classweight=-1:3",
    ],
)
def test_two_classes(tmp_path, flags):
    assert_single_output_agrees(tmp_path, single_lines(sign_label), flags)


@pytest.mark.parametrize(
    ("label_for", "flags"),
    [
        (class_label, ""),
        (class_label, "-q ab -b 9 --initial_t 2 -l 0.2"),
        (class_label, "--loss_function logistic --classweight 2:4"),
        (class_label, "--loss_function hinge --sgd -l 0.05"),
        (named_label, f"--named_labels {','.join(NAMES)}"),
    ],
)
def test_one_against_all(tmp_path, label_for, flags):
    text, flags = single_lines(label_for), with_table_size(f"--oaa {CLASS_COUNT} {flags}")
    vw, twin = run_vw(tmp_path, text, flags), run(text, flags)
    clipped = [prediction.clipped for prediction in twin.predictions]
    assert flattened(clipped) == close_to(pair_values(vw.raw_lines))
    assert [str(answer) for answer in twin.answers] == first_words(vw.answer_lines)
    assert twin.average_loss == close_to(vw.average_loss)


def test_scores_that_clip_alike_tie_in_vw_but_not_in_the_twin(tmp_path):
    text, flags = "1 | a\n2 | b\n| a:-50 b:-45\n", "--oaa 3 --noconstant -b 18"
    vw, last = run_vw(tmp_path, text, flags), run(text, flags).predictions[-1]
    assert last.clipped == close_to(pair_values(vw.raw_lines[-1:]))
    assert (vw.answer_lines[-1], last.answer) == ("2", 3)


def test_classes_counted_from_zero(tmp_path):
    text = "0 | first\n" + single_lines(lambda rng, hint: f"{hint}{importance(rng)}")
    flags = f"--oaa {CLASS_COUNT} -b 18"
    vw, twin = run_vw(tmp_path, text, flags), run(text, flags)
    assert [str(answer) for answer in twin.answers] == first_words(vw.answer_lines)
    assert twin.average_loss == close_to(vw.average_loss)


def test_one_against_all_probabilities(tmp_path):
    text = single_lines(class_label)
    flags = f"--oaa {CLASS_COUNT} --loss_function logistic -b 18"
    vw, twin = run_vw(tmp_path, text, f"{flags} --probabilities"), run(text, flags)
    probabilities = [prediction.probabilities for prediction in twin.predictions]
    assert flattened(probabilities) == close_to(pair_values(vw.answer_lines))


@pytest.mark.parametrize("flags", ["", "-q ab -b 9", "--sgd -l 0.02", "--loss_function quantile"])
def test_cost_sensitive_one_against_all(tmp_path, flags):
    text, flags = single_lines(cost_label), with_table_size(f"--csoaa {CLASS_COUNT} {flags}")
    vw, twin = run_vw(tmp_path, text, flags), run(text, flags)
    # VW prints no scores for a line that lists no class.
    examples = parse(text, twin.model.options)
    scores = [row for row, example in zip(twin.scores, examples, strict=True) if example.label]
    assert flattened(scores) == close_to(pair_values(vw.raw_lines))
    assert [str(answer) for answer in twin.answers] == first_words(vw.answer_lines)
    assert twin.average_loss == close_to(vw.average_loss)


@pytest.mark.parametrize(
    "flags",
    [
        "--csoaa_ldf m",
        "--csoaa_ldf m -q sb -q aa --ngram 2 -b 8",
        "--csoaa_ldf m -q :: -b 8",
        "--csoaa_ldf mc -q sa",
        "--csoaa_ldf mc --loss_function logistic",
        "--wap_ldf m",
        "--wap_ldf m -q sb -q ab -b 6",
    ],
)
def test_label_dependent_features(tmp_path, flags):
    text, flags = blocks(), with_table_size(flags)
    vw, twin = run_vw(tmp_path, text, flags), run(text, flags)
    candidate_lines = [line for line in vw.raw_lines if line != "0:0"]
    assert flattened(twin.scores) == close_to(pair_values(candidate_lines))
    assert twin.answers == [int(word) for word in first_words(vw.answer_lines) if word != "0"]
    assert twin.average_loss == close_to(vw.average_loss)


def test_a_trained_model_goes_on_learning_then_predicts(tmp_path):
    lines = single_lines(real_label, count=90).splitlines(keepends=True)
    first, second, third = ("".join(lines[start::3]) for start in range(3))
    run_vw(tmp_path, first, "-q ab -b 18 -f first.model")
    run_vw(tmp_path, second, "-i first.model -f second.model")
    vw = run_vw(tmp_path, third, "-i second.model -t")

    model = run(second, run(first, "-q ab -b 18").model).model
    twin = run(third, model, learn=False)
    assert twin.answers == close_to([float(p) for p in first_words(vw.answer_lines)])
    assert twin.average_loss == close_to(vw.average_loss)


@pytest.mark.parametrize(
    ("flags", "line", "slots"),
    [
        ("", "| a hello 007 300000 4294967297", [92594, 260679, 7, 37856, 1]),
        ("", "| -1 é color:red", [140426, 67463, 146175]),
        ("", "|ns a 42 :2 |7 5", [180474, 120386, 120344, 12]),
        ("--hash all", "| 42 |7 a", [42038, 122665]),
        ("--hash_seed 5", "| a 42 |ns a", [91777, 87031, 126945]),
        ("-q ab", "|a x |b y", [55432, 152274, 167114]),
        ("-q ba", "|a x |b y", [55432, 152274, 47134]),
        ("-q aa", "|a x y", [55432, 42847, 1680, 31047, 253394]),
        ("--cubic abc", "|a x |b y |c z", [6598]),
    ],
)
def test_slots_that_vw_reports(flags, line, slots):
    options = Options.from_flags(f"{flags} -b 18 --noconstant")
    [example] = parse(line, options)
    assert [slot for slot, _ in entries(example, options)][-len(slots) :] == slots


@pytest.mark.parametrize(
    ("bits", "position", "slots"),
    [(18, 1, [221729, 84809, 202097, 144169]), (10, 2, [546, 842, 370, 810])],
)
def test_slots_that_vw_reports_for_one_of_three_classes(bits, position, slots):
    options = Options.from_flags(f"--oaa 3 -q ab -b {bits}")
    [example] = parse("|a x |b y", options)
    assert [slot * 4 + position for slot, _ in entries(example, options)] == slots
