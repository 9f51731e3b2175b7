"""The plain Python twin computes what the `vowpalwabbit` wheel computes."""

import random
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from reference import Options, entries, parse, run

pytest.importorskip("vowpalwabbit")

TOLERANCE = 1e-4
CLASS_COUNT = 5
NAMES = ["oak", "elm", "fig", "ash", "yew"]


@dataclass
class VwOutput:
    raw_lines: list[str]
    answer_lines: list[str]
    average_loss: float


def run_vw(folder: Path, text: str, flags: str) -> VwOutput:
    (folder / "data").write_bytes(text.encode())
    files = "-d data -r raw -p answers" + (" -c -k" if "--passes" in flags else "")
    command = [sys.executable, "-m", "vowpalwabbit", *shlex.split(f"{files} {flags}")]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return VwOutput(
        (folder / "raw").read_text().splitlines(),
        (folder / "answers").read_text().splitlines(),
        float(re.search(r"average loss = (\S+)", finished.stderr)[1]),
    )


def with_table_size(flags: str) -> str:
    """The two programs differ in their default."""
    return flags if "-b " in flags else f"{flags} -b 18"


def close_to(expected):
    return pytest.approx(expected, rel=TOLERANCE, abs=TOLERANCE)


def pair_values(lines: list[str]) -> list[float]:
    return [float(value) for line in lines for value in re.findall(r":(\S+)", line)]


def first_words(lines: list[str]) -> list[str]:
    return [line.split()[0] for line in lines if line]


def flattened(rows: list[list[float]]) -> list[float]:
    return [value for row in rows for value in row]


def features(rng: random.Random, hint: int, namespaces: tuple[str, ...]) -> str:
    """Every way to write a feature, with repeats, and one feature that reveals the label."""
    sections = []
    for namespace in rng.sample(namespaces, rng.randint(len(namespaces) - 1, len(namespaces))):
        scale = ":0.5" if namespace and rng.random() < 0.2 else ""
        forms = [
            f"w{rng.randrange(12)}",
            f"w{rng.randrange(12)}",
            f"{rng.randrange(9)}",
            f"é{rng.randrange(3)}:{rng.uniform(-2, 2):.3f}",
            f"v:{rng.uniform(1, 9):.2f}e-1",
            f":{rng.choice([0, 0.25, 1.5])}",
            f"hint{hint}",
        ]
        if not scale:  # VW leaves a string value unscaled.
            forms.append(f"colour:red{rng.randrange(3)}")
        sections.append(f"|{namespace}{scale} " + " ".join(rng.choices(forms, k=rng.randint(1, 4))))
    return " ".join(sections)


def single_lines(label_for, count: int = 80) -> str:
    rng = random.Random(1)
    lines = []
    for number in range(count):
        hint = rng.randrange(CLASS_COUNT)
        label = "" if number % 13 == 7 else label_for(rng, hint)
        tag = rng.choice(["", "", f"id{number}", f"'id{number} "])
        line = f"{label} {tag}{features(rng, hint, ('', 'a', 'ab', 'b', 'c'))}"
        lines.append(line + rng.choice(["\n"] * 8 + ["\r\n", "\n\n"]))
    return "".join(lines)


def importance(rng: random.Random) -> str:
    return rng.choice(["", "", "", " 0.5", " 3", " 0"])


def real_label(rng: random.Random, hint: int) -> str:
    extra = " 2 0.25" if rng.random() < 0.1 else importance(rng)
    return f"{hint / 2 - 1 + rng.gauss(0, 0.2):.3f}{extra}"


def sign_label(rng: random.Random, hint: int) -> str:
    return f"{1 if hint > 2 else -1}{importance(rng)}"


def class_label(rng: random.Random, hint: int) -> str:
    return f"{hint + 1}{importance(rng)}"


def named_label(rng: random.Random, hint: int) -> str:
    return f"{NAMES[hint]}{importance(rng)}"


def cost(rng: random.Random, position: int, hint: int) -> float:
    return abs(position - hint) / 2 + rng.choice([0, 0, 0.25])


def cost_label(rng: random.Random, hint: int) -> str:
    listed = rng.sample(range(CLASS_COUNT), rng.randint(1, CLASS_COUNT))
    if rng.random() < 0.1:
        return " ".join(str(position + 1) for position in listed)
    return " ".join(f"{position + 1}:{cost(rng, position, hint)}" for position in listed)


def blocks(count: int = 30) -> str:
    rng = random.Random(2)
    lines = []
    for _ in range(count):
        hint = rng.randrange(CLASS_COUNT)
        if rng.random() < 0.8:
            lines.append(f"shared {features(rng, hint, ('s', 'a'))}")
        for position in rng.sample(range(CLASS_COUNT), rng.randint(1, 4)):
            label = f"{position + 1}:{cost(rng, position, hint)}"
            lines.append(f"{label} {features(rng, position, ('a', 'b', ''))}")
        lines.append("")
    return "\n".join(lines)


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
