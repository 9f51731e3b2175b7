"""The command and the estimators learn the same weights, bit for bit."""

import struct
from pathlib import Path

import pinned_data
import pytest
from command import answers, model_bytes, near, write

import leveret as lv

PLAIN = {"adaptive": False, "normalized": False, "invariant": False}
CLASSES = [1, 2, 3, 4]

pytestmark = pytest.mark.filterwarnings("ignore:.*(had no label|slots are in use)")


def weights(content):
    """The slots and rows of a model file. Its header also tells where it was trained."""
    (header_length,) = struct.unpack_from("<I", content, 12)
    found = content[16 + header_length : -4]
    assert len(found) > 100
    return found


def weights_of(model):
    model.save("estimator.lv")
    return weights(Path("estimator.lv").read_bytes())


def ranker(method, **options):
    return lv.CandidateRanker(method=method, cost_scale=1, **options)


FROM_TEXT = [
    ("numbers", "", lv.Regressor()),
    ("numbers", "--l1 1e-4 --l2 1e-3 -l 0.2", lv.Regressor(lv.Linear("squared", 0.2, 1e-4, 1e-3))),
    ("numbers", "--sgd -l 0.01", lv.Regressor(lv.Linear(learning_rate=0.01, **PLAIN))),
    ("numbers", "--adaptive", lv.Regressor(lv.Linear(normalized=False, invariant=False))),
    (
        "numbers",
        "--loss_function quantile --quantile_tau 0.8 --power_t 0.4 --initial_t 2",
        lv.Regressor(lv.Linear("quantile", quantile_tau=0.8, power_t=0.4, initial_t=2)),
    ),
    ("numbers", "-q ab -b 8", lv.Regressor(interactions=[("a", "b")], bits=8)),
    ("numbers", "--passes 3 --holdout_off", lv.Regressor()),
    ("signs", "--binary", lv.BinaryClassifier(classes=[-1, 1])),
    (
        "signs",
        "--binary --loss_function logistic --costing 5 --random_seed 3",
        lv.BinaryClassifier(lv.Costing(lv.Linear("logistic"), 5), classes=[-1, 1], random_state=3),
    ),
    ("classes", "--oaa 4", lv.OneAgainstAll(classes=CLASSES)),
    ("classes", "--oaa 4 -b 8", lv.OneAgainstAll(classes=CLASSES, bits=6)),
    (
        "classes",
        "--oaa 4 --classweight 2:3 --costing 3",
        lv.OneAgainstAll(lv.Costing(n_estimators=3), classes=CLASSES, class_weight={2: 3}),
    ),
    (
        "many_classes",
        "--woaa 40 --loss_function hinge",
        lv.WeightedOneAgainstAll(lv.Linear("hinge"), classes=range(1, 41)),
    ),
    ("costs", "--csoaa 4", lv.CostSensitiveOneAgainstAll(classes=CLASSES, cost_scale=1)),
    ("costs", "--wap 4", lv.WeightedAllPairs(classes=CLASSES, cost_scale=1)),
    (
        "costs",
        "--wap 4 --costing 3",
        lv.WeightedAllPairs(lv.Costing(n_estimators=3), classes=CLASSES, cost_scale=1),
    ),
    ("blocks", "--csoaa_ldf m -q sd", ranker("regression", interactions=[("s", "dish")])),
    ("blocks", "--csoaa_ldf mc", ranker("classifier")),
    ("blocks", "--wap_ldf m -q sd", ranker("pairs", interactions=[("s", "dish")])),
]


@pytest.mark.parametrize(
    ("kind", "flags", "model"), FROM_TEXT, ids=[flags for _, flags, _ in FROM_TEXT]
)
def test_from_the_same_text(kind, flags, model):
    expected = weights(model_bytes(flags, pinned_data.vw_text(kind, 1, 300)))
    model.set_params(shuffle=False, passes=3 if "--passes" in flags else 1)
    assert weights_of(model.fit(lv.read_vw("data.vw"))) == expected


TABLE = pinned_data.table(1, 300, kinds=3)
TABLE["class"] = [kind + 1 for kind in TABLE["kind"]]
TABLE["sign"] = [1 if is_oak else -1 for is_oak in TABLE["is_oak"]]
FEATURES = {"tags": lv.Category(), "age": lv.Number()}


def costs(row):
    listed = enumerate((row[name] for name in pinned_data.COSTS), 1)
    return " ".join(f"{number}:{cost}" for number, cost in listed if cost is not None)


@pytest.mark.parametrize(
    ("flags", "model", "y"),
    [
        ("", lv.Regressor(target_scale=1), "axe"),
        ("--binary", lv.BinaryClassifier(classes=[-1, 1]), "sign"),
        (
            "--oaa 3 -q ta",
            lv.OneAgainstAll(classes=[1, 2, 3], interactions=[("tags", "age")]),
            "class",
        ),
        ("--woaa 3", lv.WeightedOneAgainstAll(classes=[1, 2, 3]), "class"),
        ("--csoaa 3", lv.CostSensitiveOneAgainstAll(classes=[1, 2, 3], cost_scale=1), None),
        ("--wap 3", lv.WeightedAllPairs(classes=[1, 2, 3], cost_scale=1), None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_from_a_table_and_its_text(flags, model, y):
    rows = [dict(zip(TABLE, values, strict=True)) for values in zip(*TABLE.values(), strict=True)]
    lines = (
        f"{row[y] if y else costs(row)} |tags {' '.join(row['tags'])} |age 0:{row['age']}\n"
        for row in rows
    )
    write("table.vw", "".join(lines))
    model.set_params(features=FEATURES, bits=22).partial_fit(TABLE, y or pinned_data.COSTS)
    assert weights_of(model) == weights(model_bytes(f"{flags} table.vw"))


def test_a_model_that_fit_chose_answers_or_warns():
    codes = {"a": ["oak", "elm", "fig"] * 9, "b": ["x"] * 27, "c": ["y"] * 27}
    model = lv.OneAgainstAll().fit(codes, [1, 2, 3] * 9)
    model.save("softmax.lv")
    printed = answers("-t -i softmax.lv --probabilities", "|a elm |b x |c y\n").last_values()
    assert printed == near(model.predict_proba({"a": "elm", "b": "x", "c": "y"})[0].tolist())
    lv.OneAgainstAll().fit({"size": [1.0, 2.0]}, [1, 2]).save("curved.lv")
    assert "'size' through a curve" in answers("-t -i curved.lv --quiet", "|size 0:2\n").log
