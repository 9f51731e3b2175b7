"""`--multilabel_oaa` and `--plt`."""

import random
from pathlib import Path

import pytest
from command import answers, leveret, model_bytes, near, refusal, write
from vw_wheel import pair_values, run_vw

import leveret as lv


def tagged(rows, labels):
    draw = random.Random(0)
    sets = [sorted(draw.sample(range(labels), draw.randint(1, 3))) for _ in range(rows)]
    words = [" ".join([*(f"w{n}" for n in own), f"x{draw.randrange(9)}"]) for own in sets]
    return "".join(f"{','.join(map(str, own))} t{at}| {words[at]}\n" for at, own in enumerate(sets))


def test_answers_and_probabilities_are_vws():
    text, flags = tagged(300, 20), "--multilabel_oaa 20 -b 24"
    ours, theirs = answers(flags, text), run_vw(Path(), text, flags)
    assert ours.lines == theirs.answer_lines
    assert ours.loss == near(theirs.average_loss)
    flags += " --loss_function logistic --probabilities"
    ours, theirs = answers(flags, text), run_vw(Path(), text, flags)
    # VW writes a second, empty line per example, and goes wrong after 256 of them.
    assert pair_values(ours.lines[:250]) == near(pair_values(theirs.answer_lines[:500:2]))


@pytest.mark.parametrize("problem", ["--multilabel_oaa 5", "--plt 5"])
def test_labels_as_people_write_them(problem):
    expected = model_bytes(problem, "1,3 | a\n0 | b\n")
    for labels in ("3,1", "1,1,3", "1,,3,", "1, 3", "1.0,3"):
        assert model_bytes(problem, f"\ufeff{labels} | a\r\n\r\n0 | b\r\n") == expected
    for _ in range(2):
        assert model_bytes(f"{problem} --cache_file c", "1,3 | a\n0 | b\n") == expected
    for labels, cause in {
        "1,5": "expected 0 to 4",
        "-1": "0 to 4",
        "1 3": "commas",
        "1:0.5": "weights",
        "a,b": "whole",
    }.items():
        message = refusal(problem, f"0 | b\n{labels} | a\n")
        assert "line 2" in message
        assert cause in message


def test_a_tree_is_grown_saved_and_asked():
    text = tagged(2000, 300)
    write("trees.vw", text)
    grown = answers("--plt 300 --kary_tree 16 --loss_function logistic -b 20 -d trees.vw -f m")
    assert grown.lines == answers("-t -i m -d trees.vw").lines
    assert float(grown.summary["micro-recall"]) > 0.9
    assert float(grown.summary["micro-precision"]) > 0.9
    assert answers("-t -i m", "'tag| w7 w9\n").lines[0] in ("7,9  tag", "9,7  tag")
    best = answers("-t -i m --top_k 2 --probabilities", "7 'tag| w7\n")
    assert best.lines[0].startswith("7:0.9") or best.lines[0].startswith("7:1,")
    assert [float(best.summary[name]) for name in ("p@1", "p@2", "r@2")] == [1, 0.5, 1]
    assert len(answers("-t -i m --top_k 999", "| w7\n").lines[0].split(",")) == 300
    assert answers("-t -i m --threshold 1", "| nothing\n").lines == [" "]
    assert lv.load("m").top_k(lv.read_vw("data.vw"), 3).shape == (1, 3)
    assert "grown from all rows" in refusal("-i m -d trees.vw", code=2)
    assert "grown from all rows" in refusal("merge m m -f both")
    leveret("-t -i m --skip_bad_lines -p out", "x | a\n| w7\n")
    assert Path("out").read_text() == "\n7 \n"


@pytest.mark.parametrize(
    "flags", ["--recall_tree 9", "--log_multi 9", "--ect 9", "--oaa 3 --top_k 2"]
)
def test_other_trees_point_to_ours(flags):
    assert "--plt" in refusal(flags, "1 | a\n", code=2)


POSTS = {"text": ["rust", "python", "rust python"] * 9, "tags": [[0], [1], [0, 1]] * 9}


def test_a_tree_from_python_keeps_its_threshold_on_vw_text():
    lv.LabelTree(threshold=0).fit(POSTS, "tags").save("m")
    assert answers("-t -i m", "|text rust\n").output.split() == ["0,1"]
    assert answers("-t -i m --threshold 0.5", "|text rust\n").output.split() == ["0"]


def test_a_threshold_that_vws_answers_ignore_gets_a_warning():
    lv.MultiLabel(threshold=0.2).fit(POSTS, "tags").save("m")
    assert "threshold of 0.2" in answers("-t -i m", "|text rust\n").log
    lv.MultiLabel(threshold=0.5).fit(POSTS, "tags").save("m")
    assert "threshold" not in answers("-t -i m", "|text rust\n").log


def test_the_threshold_applies_to_tables():
    lv.MultiLabel().fit(POSTS, "tags").save("m")
    write("new.jsonl", '{"text": "rust"}\n')
    assert answers("-t -i m -d new.jsonl").lines == ["0"]
    assert answers("-t -i m -d new.jsonl --threshold 0").lines == ["0,1"]


def test_the_command_merges_as_python_does_with_the_mean_threshold():
    def part(rows, noise):
        draw = random.Random(rows)
        tags = [[n for n in range(4) if draw.random() < noise] for _ in range(rows)]
        return lv.MultiLabel().fit([f"w{draw.randrange(5)}" for _ in tags], tags)

    east, west = part(300, 0.2), part(900, 0.7)
    east.save("east")
    west.save("west")
    leveret("merge east west -f m")
    merged = lv.merge([east, west])
    assert east.threshold_ != west.threshold_
    assert merged.threshold_ == pytest.approx((east.threshold_ + 3 * west.threshold_) / 4, abs=1e-6)
    merged.save("expected")
    assert Path("m").read_bytes() == Path("expected").read_bytes()


def test_a_tree_with_names_answers_from_the_shell():
    write("trees.vw", tagged(200, 9))
    lv.LabelTree(keep_names=True).fit(lv.read_vw("trees.vw")).save("m")
    assert answers("-t -i m --top_k 1", "| w7\n").lines == ["7 "]


@pytest.mark.parametrize("flags", ["--early_terminate 2", "--top_k 1 --threshold 0.3"])
def test_a_flag_without_effect_on_a_tree_is_named(flags):
    assert f"{flags.split()[-2]} has no effect" in leveret(f"--plt 9 {flags}", tagged(200, 9)).log
