"""The command computes what the plain Python twin computes, on any text."""

import re
from pathlib import Path

import pytest
import reference
from command import leveret, model_bytes, refusal
from estimator_support import dense_columns
from hypothesis import assume, given
from hypothesis import strategies as st
from vw_samples import class_label, pixel_lines, real_label
from vw_wheel import first_words, flattened, pair_values

one_of = st.sampled_from
names = one_of(["a", "oak", "7", "007", "4294967297", "née", "-1", "x" * 15, "y" * 16, "z" * 37])
values = one_of(["", "", "", ":2", ":0", ":-0.5", ":1e-1", ":+3", ":nan", ":red", ":12:30", ":255"])
feature = st.builds(str.__add__, names, values) | one_of([":1.5", ":0"])
gap = one_of([" ", " ", " ", "  ", "\t"])
namespace = st.builds(
    lambda head, pairs: f"|{head}" + "".join(space + text for space, text in pairs),
    one_of(["", "a", "ab", "b", "b:0.5", "c", "5"]),
    st.lists(st.tuples(gap, feature), max_size=4),
)
body = st.builds(str.join, one_of(["", " "]), st.lists(namespace, min_size=1, max_size=3))
weight = one_of(["", "", " 0.5", " 3", " 0"])
tag = one_of(["", "", "id", "'id "])
ending = one_of(["\n", "\n", "\r\n", " \n", "\n\n"])
cost = one_of([0, 0.25, 1, 2.5, -1])

real_labels = st.builds(str.__add__, one_of(["1", "-0.7", "0.3", "2.5"]), weight | st.just(" 2 .2"))
sign_labels = st.builds(str.__add__, one_of(["1", "-1", "0", "1.0"]), weight)
# 18 classes take two banks.
class_labels = st.builds(str.__add__, one_of(["1", "2", "16", "17", "18", "2.0"]), weight)
cost_labels = st.dictionaries(one_of([1, 2, 3, 16, 17, 18]), cost, min_size=1).map(
    lambda costs: " ".join(f"{name}:{value}" for name, value in costs.items())
)

hashing = one_of(["", "--hash all", "--hash_seed 9", "--noconstant", "--ignore b", "--keep ac"])
crossing = one_of(
    ["", "-q ab", "-q aa -q cb", "-q ::", "--cubic aab", "--ngram 2", "--ngram a3 --skips a1"]
)
modes = one_of(
    [
        "",
        "--sgd -l 1e-6",
        "--adaptive -l 0.01",
        "--normalized -l 0.05",
        "--invariant",
        "--adaptive --normalized -l 0.1",
        "--adaptive --invariant",
        "--normalized --invariant --power_t 0.3",
        "--power_t 0.7 --initial_t 2",
        "--l1 0.01 --l2 0.02",
    ]
)
regression_losses = one_of(["squared", "quantile", "quantile --quantile_tau 0.3"])
class_losses = one_of(["squared", "logistic", "hinge"])


def files(labels):
    def line(label):
        return st.builds("{} {}{}{}".format, label, tag, body, ending)

    rest = st.lists(line(labels | st.just("")), max_size=10).map("".join)
    return st.builds(str.__add__, line(labels), rest)


def options(losses):
    return st.builds("{} {} {} --loss_function {} -b 12".format, hashing, crossing, modes, losses)


@st.composite
def block_files(draw):
    lines = []
    for _ in range(draw(st.integers(1, 4))):
        lines += [f"shared {draw(body)}"] * draw(st.booleans())
        lines += [f"{n}:{draw(cost)} {draw(body)}" for n in range(1, draw(st.integers(2, 5)))]
        lines.append(draw(one_of(["", " ", "\r", "\n"])))
    return "\n".join(lines)


def both(flags, text):
    twin = reference.run(text, flags)
    # At a jump of the update rule, float32 and float64 may take different sides.
    assume(twin.model.closest_call > 1e-3)
    leveret(f"{flags} -r raw", text)
    return Path("raw").read_text().splitlines(), twin


def close_to(expected):
    return pytest.approx(expected, rel=3e-3, abs=3e-3)


@given(files(real_labels), options(regression_losses))
def test_regression(text, flags):
    raw, twin = both(flags, text)
    assert [float(score) for score in first_words(raw)] == close_to(flattened(twin.scores))


@given(files(sign_labels), options(class_losses))
def test_two_classes(text, flags):
    raw, twin = both(f"--binary {flags}", text)
    assert [float(score) for score in first_words(raw)] == close_to(flattened(twin.scores))


@pytest.mark.parametrize("reduction", ["--oaa 18", "--woaa 18", "--oaa 18 --classweight 17:3"])
@given(files(class_labels), options(class_losses))
def test_classes(reduction, text, flags):
    raw, twin = both(f"{reduction} {flags}", text)
    assert pair_values(raw) == close_to(flattened([each.clipped for each in twin.predictions]))


@st.composite
def logs(draw):
    """Lines with the same one-word namespaces, of which a few are written in some other way."""
    spaces = draw(st.lists(one_of(["a", "b", "site", "f12", "n" * 14, "m" * 15]), max_size=70))
    odd = one_of(["", "|", "|a", "|a ", "|a  x", "|a x y", "|b:2 x", "|a x:3", "|c x|d y", "|a\tx"])
    lines = []
    for _ in range(draw(st.integers(2, 5))):
        fields = [f"|{space} {draw(names)}" for space in ["a", *spaces]]
        for at, field in draw(st.dictionaries(st.integers(1, 70), odd, max_size=2)).items():
            fields[at : at + 1] = [field]
        label = draw(one_of(["1", "-1", "1", "-1", "0", "12", "1.5", "1 2", "-1 'id", ""]))
        lines.append(f"{label} {' '.join(fields)}{draw(ending)}")
    return "1 |a x\n" + "".join(lines)


@given(logs(), hashing)
def test_logs_of_fields(text, flags):
    raw, twin = both(f"{flags} -b 18", text)
    assert [float(score) for score in first_words(raw)] == close_to(flattened(twin.scores))


# With 8 bits per class every slot is a dense column, the constant's and the words' too.
@pytest.mark.parametrize(("label_for", "problem"), [(real_label, ""), (class_label, "--oaa 5")])
@given(seed=st.integers(0, 2**32), bits=one_of([8, 9, 12, 24]), mode=modes)
def test_pixels_as_dense_columns(label_for, problem, seed, bits, mode):
    flags, text = (
        f"{problem} -b {bits + 3 * bool(problem)} {mode}",
        pixel_lines(label_for, 12, seed),
    )
    raw, twin = both(flags, text)
    if problem:
        assert pair_values(raw) == close_to(flattened([each.clipped for each in twin.predictions]))
    else:
        assert [float(score) for score in first_words(raw)] == close_to(flattened(twin.scores))
    assert dense_columns(model_bytes(flags, text))


# In the default namespace a feature's number is its hash, and the constant's is 11650396.
@pytest.mark.parametrize("first", [11650396 - 40, 2**32 - 40])
@given(seed=st.integers(0, 99))
def test_dense_columns_that_hold_the_constant_or_wrap_around(first, seed):
    def line(n):
        return f"{n % 3} | " + " ".join(f"{first + at}:{1 + at * n % 7}" for at in range(80))

    text = "\n".join(map(line, range(seed, seed + 12)))
    raw, twin = both("-b 24", text)
    assert [float(score) for score in first_words(raw)] == close_to(flattened(twin.scores))
    assert dense_columns(model_bytes("-b 24", text))


@pytest.mark.parametrize(("reduction", "sign"), [("--csoaa 18", 1), ("--wap 18", -1)])
@given(files(cost_labels), options(st.just("squared")))
def test_costs(reduction, sign, text, flags):
    raw, twin = both(f"{reduction} {flags}", text)
    examples = reference.parse(text, twin.model.options)
    listed = [row for row, example in zip(twin.scores, examples, strict=True) if example.label]
    assert [sign * score for score in pair_values(raw)] == close_to(flattened(listed))


@pytest.mark.parametrize("reduction", ["--csoaa_ldf m", "--csoaa_ldf mc", "--wap_ldf m"])
@given(block_files(), options(st.just("squared")))
def test_candidates(reduction, text, flags):
    raw, twin = both(f"{reduction} {flags}", text)
    assert pair_values([line for line in raw if line != "0:0"]) == close_to(flattened(twin.scores))


@given(files(real_labels), one_of(["--holdout_off", "--holdout_period 2", "--holdout_after 2"]))
def test_passes_and_holdout(text, holdout):
    raw, twin = both(f"--passes 3 --early_terminate 5 --decay_learning_rate 0.5 {holdout}", text)
    assert [float(score) for score in first_words(raw)] == close_to(flattened(twin.scores))


any_name = st.text(
    st.characters(min_codepoint=33, codec="utf-8", exclude_characters="|:"), min_size=1
)


@given(any_name, st.lists(any_name | st.integers(0, 2**40).map(str), min_size=1), hashing)
def test_any_name_gets_the_twins_slot(space, words, flags):
    text, flags = f"1 |{space} {' '.join(words)} |a 1\n", f"{flags} -b 30"
    leveret(f"{flags} --readable_model weights", text)
    twin = reference.Options.from_flags(flags)
    [example] = reference.parse(text, twin)
    found = re.findall(r"^(\d+):", Path("weights").read_text(), re.MULTILINE)
    assert set(map(int, found)) == {slot for slot, _ in reference.entries(example, twin)}


@given(
    files(class_labels),
    one_of(["x | a", "19 | a", "1.5 | a", "1 -2 | a", "1 | a:inf", "1 | a: inf"]),
)
def test_errors_name_the_twins_line(text, bad):
    text = f"{text}{bad}\n1 | a\n"
    with pytest.raises(reference.InputError) as expected:
        reference.run(text, "--oaa 18")
    assert f"data.vw, line {expected.value.line}:" in refusal("--oaa 18", text)


derived = one_of(
    [
        "--affix=-2a,+3,1b",
        "--spelling a --spelling _ --ngram 2",
        "--affix 2a --ignore a",
        "--ignore_linear a -q ab",
    ]
)
ftrl = one_of(["--ftrl", "--ftrl --ftrl_alpha 0.1 --ftrl_beta 0.2 --l1 0.3 --l2 1 -q ab"])


@given(files(real_labels), hashing, derived | ftrl)
def test_derived_features_and_ftrl(text, hashes, flags):
    raw, twin = both(f"{hashes} {flags} -b 20", text)
    assert [float(score) for score in first_words(raw)] == close_to(flattened(twin.scores))


@given(files(class_labels), ftrl, class_losses)
def test_ftrl_in_lanes(text, flags, loss):
    raw, twin = both(f"--oaa 18 {flags} --loss_function {loss}", text)
    assert pair_values(raw) == close_to(flattened([each.clipped for each in twin.predictions]))


@given(
    files(st.builds(str.__add__, one_of(["0", "2", "0.5", "40"]), weight)),
    one_of(["", "-l 0.01", "-l 5"]),
)
def test_counts(text, flags):
    raw, twin = both(f"--loss_function poisson {flags}", text.replace(":255", ":2"))
    assert [float(score) for score in first_words(raw)] == close_to(flattened(twin.scores))
