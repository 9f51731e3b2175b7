"""One program, against VW's `Workspace` and against ours."""

from pathlib import Path

import pytest
import vowpalwabbit
import vw_samples as samples

import leveret as lv
import leveret.vw

both = pytest.mark.parametrize(
    "Workspace", [vowpalwabbit.Workspace, leveret.vw.Workspace], ids=["vw", "ours"]
)
LOGISTIC = "--loss_function logistic"


def transcript(Workspace, flags, examples):
    with Workspace(flags, quiet=True, b=18) as workspace:
        for nth, text in enumerate(examples):
            if nth % 3 == 0:
                yield workspace.predict(text)
            if nth % 2 == 0:
                assert workspace.learn(text) is None
                continue
            example = workspace.parse(text)
            workspace.learn(example)
            workspace.finish_example(example)
        yield from map(workspace.predict, examples[:9])
    yield [workspace.get_sum_loss(), workspace.get_weighted_examples()]


@pytest.mark.parametrize(
    ("flags", "label"),
    [
        ("-q ab", samples.real_label),
        ("--sgd -l 0.02", samples.real_label),
        (f"--ftrl {LOGISTIC} --link logistic", samples.sign_label),
        ("--binary", samples.sign_label),
        ("--oaa 5", samples.class_label),
        ("--oaa 5 --scores", samples.class_label),
        (f"--oaa 5 {LOGISTIC} --probabilities", samples.class_label),
        (f"--oaa 5 --named_labels {','.join(samples.NAMES)}", samples.named_label),
        ("--csoaa 5", samples.cost_label),
        ("--multilabel_oaa 5", samples.set_label),
        ("--csoaa_ldf m -q sb", None),
        (f"--csoaa_ldf mc {LOGISTIC} --probabilities", None),
    ],
)
def test_both_return_the_same(flags, label):
    examples = (
        samples.blocks().strip().split("\n\n")
        if label is None
        else samples.single_lines(label).splitlines()
    )
    examples = list(filter(None, examples))
    ours, theirs = (
        list(transcript(kind.Workspace, flags, examples)) for kind in (leveret.vw, vowpalwabbit)
    )
    # These change how answers are printed, yet in VW also the loss.
    plain = flags.removesuffix(" --scores").removesuffix(" --probabilities")
    theirs[-1] = list(transcript(vowpalwabbit.Workspace, plain, examples))[-1]
    for found, expected in zip(ours, theirs, strict=True):
        assert type(found) is type(expected) and found == pytest.approx(
            expected, rel=1e-3, abs=1e-3
        )


@both
def test_constructor_forms_and_files(Workspace):
    Path("data").write_text("1 |a x |b y\n2 |a z |b y\n")
    first = Workspace(
        "--oaa 2",
        arg_list=["-d", "data"],
        q=["ab", "aa"],
        noconstant=None,
        audit=False,
        quiet=True,
        f="m",
    )
    assert first.get_weighted_examples() == 2
    first.save(Path("saved"))
    first.finish()
    first.finish()
    for name in ("m", "saved"):
        again = Workspace(f"-i {name} -t --quiet")
        again.learn("1 100 |a z")
        assert again.predict(" |a z \n") == 2


@both
def test_examples(Workspace):
    workspace = Workspace(quiet=True)
    example = workspace.example("1 2 'seven | a")
    workspace.learn(example)
    assert (example.get_prediction(), example.get_tag(), workspace.get_weighted_examples()) == (
        0,
        "seven",
        0,
    )
    assert 0 < workspace.predict(example) == example.get_prediction()
    workspace.finish_example(example)
    assert workspace.get_weighted_examples() == 2


@both
def test_candidates_as_lists(Workspace):
    workspace = Workspace("--csoaa_ldf m --csoaa_rank --quiet")
    workspace.learn(["shared |s u", "1:0 |a x", "0:3 |a y"])
    assert len(workspace.parse("shared |s u\n1 |a x\n0 |a y")) == 3
    dear, cheap = workspace.predict(["1 |a x", "0 |a y"])
    assert dear > cheap


@both
def test_errors(Workspace):
    for flags in ("--no_such_flag", "-i missing --quiet"):
        with pytest.raises(RuntimeError):
            Workspace(flags)
    workspace = Workspace("--oaa 3 --quiet")
    for wrong in (["1 | a", "2 | b"], b"1 | a"):
        with pytest.raises(TypeError):
            workspace.learn(wrong)
    with pytest.raises(RuntimeError):
        workspace.learn("oak | a")


def test_it_learns_what_the_command_learns():
    from command import model_bytes

    text = samples.single_lines(samples.class_label)
    with lv.vw.Workspace("--oaa 5 -q ab --nn 3 --quiet -f m") as workspace:
        for line in filter(None, text.splitlines()):
            workspace.learn(line)
    assert Path("m").read_bytes() == model_bytes("--oaa 5 -q ab --nn 3", text)


def test_what_it_lacks_names_what_to_use():
    workspace = leveret.vw.Workspace(quiet=True)
    with pytest.raises(AttributeError, match=r"weights\(\)"):
        workspace.json_weights()
    with pytest.raises(AttributeError, match="it has learn, predict"):
        workspace.get_stride()
    with pytest.raises(AttributeError, match="when the example is made"):
        workspace.example("| a").push_features("b", ["c"])
    with pytest.raises(RuntimeError, match="what predict returns"):
        leveret.vw.Workspace(p="answers")


def test_a_data_file_is_checked_as_by_the_command(capfd):
    Path("data").write_text("1| a\n")
    with pytest.raises(RuntimeError, match="no example had a label"):
        leveret.vw.Workspace("-d data --quiet -f m")
    assert not Path("m").exists()
    Path("data").write_text("1 | a\nx | b\n")
    leveret.vw.Workspace("-d data --quiet --skip_bad_lines")
    assert "skipped 1 bad example" in capfd.readouterr().err


def older_program(module):
    workspace = module.vw("--quiet -q ab -b 18 --max_prediction 1 --cache_file kept --passes 2")
    features = {"a": ["x", ("y", 2.0), 5, (7, 3.0), "x:2"], "bb": {"z": 1.5, "p q": 2}, " ": ["k"]}
    example = workspace.example(features)
    example.set_label_string("3")
    for _ in range(3):
        example.learn()
        yield from (example.get_partial_prediction(), example.get_prediction())
    workspace.finish_example(example)
    workspace.learn("0.5 |a x |bb z | k")
    yield from (
        workspace.get_weight_from_name(*name) for name in (["x", "a"], ["k"], ["p q", "bb"])
    )
    yield from map(workspace.get_weight, (5, 7, 8, 116060))
    workspace.finish()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_older_program_gives_what_vw_does():
    ours = list(older_program(leveret.vw.pyvw))
    assert ours == pytest.approx(list(older_program(vowpalwabbit.pyvw)), abs=1e-4)
    assert ours[2] > ours[3] == 1 and ours.count(0) == 3


@both
def test_weights_of_several_classes_go_by_vws_indices(Workspace):
    workspace = Workspace("--csoaa 3 -b 18 --noconstant --quiet")
    workspace.learn("1:1 2:-1 3:0 | 5")
    signs = [round(workspace.get_weight(4 * 5 + at), 1) for at in range(4)]
    assert signs == [0.4, -0.4, 0, 0]
