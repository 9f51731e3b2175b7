"""Small inputs that VW misreads or mishandles, with the right results."""

import os
from pathlib import Path

import pytest
from command import PROBABILITIES, answers, leveret, model_bytes, near, refusal, scores, write
from vw_samples import real_label, single_lines

import leveret as lv

TREES = "1 | oak\n2 | elm\n3 | fig\n"


def audited(text, flags=""):
    """The value of each feature of the only example, by name."""
    entries = leveret(f"--audit --noconstant {flags}", text).lines[1].split()
    return {entry.rsplit(":", 3)[0]: float(entry.rsplit(":", 3)[2]) for entry in entries}


@pytest.mark.parametrize(
    ("line", "features"),
    [
        ("1 | city:infra b", {"city^infra": 1, "b": 1}),
        ("1 | t:12:30 b", {"t^12:30": 1, "b": 1}),
        ("1 | k:e5 b:nan", {"k^e5": 1}),
        ("1 | note: info b", {"note^info": 1, "b": 1}),
        ("1 | a:|m k: |n c:\r\n", {"a": 1, "n^c": 1}),
        ("1 |n:2 s:abc", {"n^s^abc": 2}),
        ("1 |n s:abc|m k", {"n^s^abc": 1, "m^k": 1}),
    ],
)
def test_a_value_is_a_number_only_if_all_of_it_is_one(line, features):
    assert audited(line) == features


@pytest.mark.parametrize(
    ("flags", "line", "cause"),
    [
        ("", "1 | a:1e256", "infinite"),
        ("", "1 | x:inf", "infinite"),
        ("", "1 | b: inf", "infinite"),
        ("", "1 |n:abc x", "expected |name or |name:number"),
        ("", "abc | a", "abc"),
        ("", "1 -2 | a", "-2"),
        ("", "1 2 3 4 | a", "4"),
        ("", "1 | a\r2 | b", "carriage return"),
        ("", "1 | a\0", "UTF-16"),
        ("--oaa 3", "1.5 | a", "1.5"),
        ("--oaa 3", "7 | a", "7"),
        ("--oaa 3", "1:0 2:1 | a", "--csoaa"),
        ("--oaa 2 --named_labels 1,b", "c | a", "c"),
        ("--binary", "2 | a", "2"),
        ("--csoaa 3", "1:1 7:0.5 | a", "7"),
        ("--csoaa 3", "1:1:2 2:1 | a", "1:1:2"),
        ("--csoaa 3", "1:inf 2:1 | a", "inf"),
        ("--wap 3", "1:nan 2:1 | a", "nan"),
        ("--wap 3", "2:0 2:1 | a", "twice"),
    ],
)
def test_a_bad_line_is_named_and_the_old_files_stay(flags, line, cause):
    write("model", "earlier")
    write("answers", "earlier")
    message = refusal(f"{flags} -f model -p answers", f"1 | a\n\n{line}\n1 | b\n")
    assert cause in message.partition("data.vw, line 3: ")[2]
    assert Path("model").read_text() == Path("answers").read_text() == "earlier"
    assert sorted(os.listdir()) == ["answers", "data.vw", "model"]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("label:1 |l foo\n", 1, "label:"),
        ("1:0 | a\nshared | g\n", 2, "shared"),
        ("1:0 2:1 3:2 |a tea\n", 1, "--csoaa"),
        ("1:0 | a\n\n1:0 | a\n2 | b\n", 3, "no cost"),
        ("1:0 | a\n2:inf | b\n", 2, "inf"),
        ("shared | g\n\n1:0 | a\n", 1, "shared line alone"),
    ],
)
def test_a_bad_block_is_named(text, line, cause):
    assert cause in refusal("--csoaa_ldf m", text).partition(f"data.vw, line {line}: ")[2]


@pytest.mark.parametrize(
    ("flags", "clean", "as_typed"),
    [
        ("--oaa 3", TREES, "1\t| oak\n2\t|\telm\n3 \t | fig"),
        ("--oaa 3", TREES, "\ufeff1.0 | oak \r\n \r\n\ufeff 2 | elm\r\n3e0  |  fig\r\n\r\n"),
        ("--csoaa 2", "1:0 2:1 | a\n", "\ufeff1.0:0.0\t2.0:1e0\t| a\r\n"),
        ("--csoaa_ldf m", "1:0 | a\n\n1:1 | b\n\n", "1:0 | a\r\n \r\n\n\t\n1:1\t| b"),
        ("--loss_function logistic", "1 | b\n-1 | a\n", "+1 | b\n0 | a\n"),
    ],
)
def test_text_as_people_save_it_gives_the_same_model(flags, clean, as_typed):
    assert model_bytes(flags, as_typed) == model_bytes(flags, clean)


def test_data_never_writes_a_file():
    leveret("", "1 | a\n1 save_x|\n")
    assert os.listdir() == ["data.vw"]


def test_a_late_class_zero_moves_nothing():
    last = answers(f"--oaa 3 {PROBABILITIES}", "2 | fig\n1 | elm\n0 | oak\n| fig\n")
    assert [pair.split(":")[0] for pair in last.lines[-1].split()] == ["0", "1", "2"]
    assert last.last_values() == near([0.281573, 0.290182, 0.428245])


def test_a_saved_model_remembers_that_classes_start_at_zero():
    leveret("--oaa 3 -f model", "0 | oak\n1 | elm\n2 | fig\n" * 5)
    assert answers("-t -i model", "| oak\n| elm\n| fig\n").lines == ["0", "1", "2"]
    assert lv.load("model").predict(lv.read_vw("data.vw")).tolist() == [0, 1, 2]


def test_class_zero_and_class_k_cannot_both_be():
    assert "line 2" in refusal("--oaa 3", "3 | a\n0 | b\n")


def test_a_link_changes_neither_training_nor_decisions():
    assert answers("--binary --link logistic", "1 | a\n-1 | b\n" * 3).lines[-2:] == ["1", "-1"]
    for name, link in [("plain", "identity"), ("linked", "logistic")]:
        leveret(f"--oaa 3 --link {link} --readable_model {name}", TREES * 3)
    assert Path("plain").read_text() == Path("linked").read_text()


def test_scores_that_clip_alike_do_not_tie():
    assert answers("--oaa 3 --noconstant", "1 | a\n2 | b\n| a:-50 b:-45\n").lines[-1] == "3"


def test_test_blocks_add_no_loss_and_candidate_zero_stands_out():
    finished = answers("--csoaa_ldf m", "1 | a\n2 | b\n\n0:0.5 | a\n1:1 | b\n")
    assert (finished.lines, finished.loss) == (["1", "0", "", "0", "-1", ""], 0.5)


def test_only_labelled_blocks_move_the_clock():
    flags, block, test = (
        "--csoaa_ldf m --sgd -l 0.1 --noconstant",
        "1:1 | {}\n\n".format,
        "1 | {}\n\n",
    )
    text = test.format("a") * 2 + block("a") + block("b") + test.format("a") + test.format("b")
    learned = [float(line[2:]) for line in scores(flags, text).lines[-2:]]
    assert learned == near([0.2 / 2**0.5, 0.2 / 3**0.5])


def test_whole_blocks_are_held_out():
    seen, unseen = "1:1 | a\n2:0 | b\n\n", "1:7 | c\n2:7 | d\n\n"
    finished = leveret("--csoaa_ldf m --passes 20", (seen * 9 + unseen) * 2)
    assert finished.summary["average loss"] == "7.000000 h"


def test_without_holdout_examples_all_passes_run():
    assert leveret("--passes 20", "1 | a\n0 | b\n").summary["passes used"] == "20"


def test_the_saved_pass_is_the_reported_one():
    text = "1 | a\n0.2 | a\n"
    reported = leveret("--passes 3 --holdout_period 2 -f model", text).loss
    assert leveret("-t -i model", "0.2 | a\n").loss == reported
    leveret("--passes 3 --holdout_off -f model", "1 | a\n")
    assert leveret("-t -i model", "0.2 | a\n").loss > reported


def test_each_bound_stands_alone_and_the_command_line_wins():
    assert float(answers("--min_prediction -1 -f model", "1 | a\n" * 9).lines[-1]) > 0.9
    assert answers("-t -i model", "| a:20\n").lines == ["1"]
    assert float(answers("-t -i model --max_prediction 50", "| a:20\n").output) > 9


def test_a_crowded_table_is_reported_and_the_default_is_roomy():
    text = "".join(f"{n % 1000 + 1} | w{n} v{n}\n" for n in range(500))
    assert "raise -b" in leveret("--oaa 1000 -b 18", text).log
    assert "raise -b" not in leveret("--oaa 1000", text).log


def test_a_class_pays_only_its_own_penalties():
    text = "1:1 | a\n" + "2:1 | a\n" * 20 + "1 | a\n"
    flags = "--csoaa 2 --l1 0.01 --l2 0.1"
    assert scores(flags, text).lines[-1] == scores(flags, "1:1 | a\n1 | a\n").lines[-1] != "1:0"


def test_a_loaded_model_needs_no_flags():
    leveret(f"--oaa 3 {PROBABILITIES} -f model", TREES * 2)
    resumed = answers("-i model", TREES * 2 + "| oak\n")
    assert resumed.last_values() == near([0.565055, 0.219097, 0.215849])


def test_an_example_with_some_costs_counts():
    summary = leveret("--csoaa 3", "1:1 3:0.25 2 | a\n").summary
    assert (summary["weighted example sum"], summary["average loss"]) == ("1.000000", "0.750000")


def test_wildcards_are_expanded_before_lines_are_subtracted():
    text = "1:0 |a x\n2:1 |a y\n\n" * 3
    assert scores("--wap_ldf m -q ::", text).output == scores("--wap_ldf m -q aa", text).output


@pytest.mark.parametrize("form", ["--scores", PROBABILITIES])
def test_an_unlabelled_example_has_no_loss(form):
    assert leveret(f"--oaa 3 {form}", "1 | a\n| b\n| c\n").loss == 0


def test_the_answer_is_a_line_and_not_an_identifier():
    assert answers("--csoaa_ldf m", "1:1 | a\n1:0 | b\n\n" * 2).lines == [
        "1",
        "0",
        "",
        "0",
        "1",
        "",
    ]
    assert leveret(f"--csoaa_ldf mc {PROBABILITIES}", "shared | g\n1:3 | a\n2:0 | b\n").loss == 3


@pytest.mark.parametrize("ids", [(0, 1, 2), (1, 2, 3), (7, 8, 9)])
def test_candidate_identifiers_are_only_names(ids):
    block = "shared |u cold\n{}{} |a tea\n{}{} |a soup\n{}{} |a ice\n\n".format
    a, b, c = ids
    text = block(a, ":1", b, ":0", c, ":2") * 2 + block(a, "", b, "", c, "")
    ranked = answers("--csoaa_ldf m --csoaa_rank -q ua", text)
    assert [int(pair.split(":")[0]) for pair in ranked.lines[-2].split(",")] == [b, a, c]
    assert (ranked.last_values(), ranked.loss) == (near([0.296078, 1.081763, 1.327299]), 0.5)


def test_nan_is_a_missing_value():
    text = "1 | oak x:nan\n" + "2 | elm x:1\n1 | oak x:1\n" * 5 + "| oak x:1\n"
    assert answers(f"--oaa 2 {PROBABILITIES}", text).last_values()[0] == near(0.72125)


def test_class_weights_work_with_probabilities():
    weighted = answers(f"--oaa 2 --classweight 1:10 {PROBABILITIES}", "1 | a\n2 | a\n| a\n")
    assert weighted.last_values() == near([0.74909, 0.25091])


def test_labels_that_touch_the_bar_are_explained():
    message = refusal("-f model", "1| a\n0| b\n")
    assert "no example had a label" in message
    assert "'1 | a'" in message
    assert not os.path.exists("model")


@pytest.mark.parametrize("flags", ["", "-q ab", "--loss_function quantile"])
def test_a_model_that_only_predicts_is_smaller_and_predicts_the_same(flags):
    text = single_lines(real_label)
    whole, small = model_bytes(flags, text), model_bytes(f"{flags} --predict_only_model", text)
    write("whole", whole)
    assert len(small) < len(whole)
    assert scores("-t -i compared.lv", text).output == scores("-t -i whole", text).output
