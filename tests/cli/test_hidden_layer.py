"""`--nn`, against its twin and as scripts use it."""

import os
import random
from pathlib import Path

import pytest
import reference
from command import answers, leveret, model_bytes, process, refusal
from hypothesis import assume, given
from hypothesis import strategies as st
from reference.network import HiddenLayer, learn_lanes
from vector_levels import LEVELS
from vw_wheel import first_words, pair_values

import leveret as lv

UNITS = st.sampled_from([1, 5, 17])
feature = st.builds("{}:{}".format, st.sampled_from("abcde"), st.sampled_from([1, 1, 0.5, 3, -2]))
body = st.lists(feature, min_size=1, max_size=4).map(" ".join)


def lines(labels):
    return st.lists(st.builds("{} | {}\n".format, labels, body), min_size=5, max_size=25).map(
        "".join
    )


def linear_part(flags):
    return reference.new_model(f"{flags} -l 0.25")


def raw_scores(flags, text):
    leveret(f"{flags} -r raw", text)
    return Path("raw").read_text().splitlines()


def assert_twins(found, expected, model, layer):
    assume(min(model.closest_call, 10 * layer.closest_call) > 1e-3)
    assert found == pytest.approx(expected, rel=3e-3, abs=3e-3)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@given(
    text=lines(st.sampled_from(["1", "-1", "1 2", "-1 0.5"])), units=UNITS, seed=st.integers(0, 9)
)
def test_one_output_against_the_twin(loss, text, units, seed):
    flags = f"--loss_function {loss}"
    model, layer, expected = linear_part(flags), HiddenLayer(units, seed=seed), []
    for example in reference.parse(text, model.options):
        sides, targets = [reference.entries(example, model.options)], {0: example.label}
        learners = model.learners["output"]
        expected += learn_lanes(model, layer, learners, sides, targets, example.importance)
    found = first_words(raw_scores(f"{flags} --nn {units} --random_seed {seed}", text))
    assert_twins([float(score) for score in found], expected, model, layer)


@given(text=lines(st.sampled_from([1, 2, 17, 18])), units=UNITS)
def test_classes_against_the_twin(text, units):
    flags = "--oaa 18 --loss_function logistic"
    model, layer, expected = linear_part(flags), HiddenLayer(units), []
    learners = [members[0] for members in model.learners.values()]
    for example in reference.parse(text, model.options):
        targets = {lane: 1.0 if lane + 1 == example.label else -1.0 for lane in range(18)}
        sides = [reference.entries(example, model.options)]
        expected += learn_lanes(model, layer, learners, sides, targets)
    assert_twins(pair_values(raw_scores(f"{flags} --nn {units}", text)), expected, model, layer)


@given(pairs=st.lists(st.tuples(body, body), min_size=5, max_size=20), units=UNITS)
def test_pairs_of_candidates_against_the_twin(pairs, units):
    text = "".join(f"1:0 |x {cheap}\n2:1 |y {dear}\n\n" for cheap, dear in pairs)
    model, layer, expected = linear_part("--wap_ldf m"), HiddenLayer(units), []
    for block in reference.parse(text, model.options):
        sides = [reference.entries(line, model.options) for line in block.candidates]
        expected += learn_lanes(model, layer, model.learners["output"], sides, {0: -1.0})
    found = pair_values(raw_scores(f"--wap_ldf m --nn {units}", text))
    differences = [a - b for a, b in zip(found[::2], found[1::2], strict=True)]
    assert_twins(differences, expected, model, layer)


def parity(label, count=3000):
    draw = random.Random(0).randrange
    pairs = [(draw(2), draw(2)) for _ in range(count)]
    return "".join(label(a ^ b, f"|a {a} |b {b}") + "\n" for a, b in pairs)


def two_candidates(odd, features):
    return f"shared {features}\n1:{odd} |c even\n2:{1 - odd} |c odd\n"


PROBLEMS = {
    "": lambda odd, rest: f"{odd} {rest}",
    "--binary --loss_function logistic": lambda odd, rest: f"{odd} {rest}",
    "--binary --costing 3": lambda odd, rest: f"{odd} {rest}",
    "--oaa 20": lambda odd, rest: f"{1 + 19 * odd} {rest}",
    "--oaa 2 --loss_function softmax": lambda odd, rest: f"{1 + odd} {rest}",
    "--woaa 2": lambda odd, rest: f"{1 + odd} {rest}",
    "--csoaa 2": lambda odd, rest: f"1:{odd} 2:{1 - odd} {rest}",
    "--wap 2": lambda odd, rest: f"1:{odd} 2:{1 - odd} {rest}",
    "--multilabel_oaa 3": lambda odd, rest: f"{odd},2 {rest}",
    "--csoaa_ldf m": two_candidates,
    "--csoaa_ldf mc": two_candidates,
    "--wap_ldf m": two_candidates,
}


@pytest.mark.parametrize("problem", PROBLEMS)
def test_every_problem_finds_an_interaction(problem):
    text = parity(PROBLEMS[problem])
    leveret(f"{problem} -f linear", text)
    leveret(f"{problem} --nn 32 --passes 3 --holdout_off -f network", text)
    assert leveret("-t -i network", text).loss < 0.02 < 0.2 < leveret("-t -i linear", text).loss


@pytest.mark.parametrize("problem", ["", "--oaa 20", "--wap 2", "--wap_ldf m"])
def test_the_same_bits_at_every_vector_width(problem):
    expected = model_bytes(f"{problem} --nn 150", parity(PROBLEMS[problem], 300))
    for level in LEVELS:
        flags = f"{problem} --nn 150 -d data.vw -f other --threads 1"
        assert process(flags, env=os.environ | {"LEVERET_SIMD": level}).returncode == 0
        assert Path("other").read_bytes() == expected


@pytest.mark.parametrize("flags", ["-l 1e30", "--sgd -l 1e30", "-l 1e-30", "--oaa 2 -l 1e30", ""])
def test_no_input_or_rate_puts_nan_into_the_model(flags):
    draw, sizes = random.Random(1).choice, ["1", "-1", "3e38", "-3e38", "1e-44", "1e20", "1e-20"]
    labels = ["1", "2"] if "oaa" in flags else sizes
    text = "".join(
        f"{draw(labels)} {draw(['1', '3e38', '1e-40'])} | a:{draw(sizes)} b:{draw(sizes)} c\n"
        for _ in range(3000)
    )
    leveret(f"{flags} --nn 20 -f model", text)
    # A file with NaN or infinity in it would not load.
    assert "nan" not in answers("-t -i model -r /dev/stdout", text).output


def test_flags_of_vws_network():
    text = parity(PROBLEMS[""], 50)
    assert model_bytes("--nn 3 --inpass --dropout", text) == model_bytes("--nn 3", text)
    assert "--dropout has no effect" in leveret("--nn 3 --dropout -f m", text).log
    assert "--inpass needs --nn" in refusal("--inpass", text, code=2)
    assert "trained with --nn 3" in refusal("-i m --nn 4", text, code=2)
    assert "no hidden layer" in refusal("--plt 3 --nn 4", "1 | a\n", code=2)
    assert "linear part" in leveret("-i m --readable_model weights", text).log
    assert lv.load("m").learner == lv.Network(3, loss="squared")
