"""Writes sample pickles and what they answer: `PYTHONPATH=.. python write_pickles.py FOLDER`.

Run it once per release that pickles in a new way. Existing samples never change, nor do the cases
that made them. The number in a folder's name is the version of the model format.
"""

import copy
import json
import os
import pickle
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pinned_data as data
import pyarrow as pa
from pickled_learners import Line, OnlineVoter, Scorer, Voter
from pinned_data import COSTS

import leveret as lv

FEATURES = {"note": lv.Text(), "soil": lv.Category(), "height": lv.Number(), "rings": lv.Vector()}
MATRIX = [[0, 1, 4], [2, 0, 1], [8, 1, 0]]
_ANSWERS = ("predict", "decision_function", "predict_proba", "predict_costs", "rank")
_FITTED = ("classes_", "n_features_in_", "feature_names_in_", "rows_learned_", "rows_skipped_")


# Sources give the arguments of `fit` for a seed. Seed 3 is for resuming.


def table(y, weight=None, late_class=False):
    return lambda seed, _: (data.table(seed, 18, 3 + (late_class and seed == 3)), y, weight)


def matrix(make, y):
    def source(seed, _):
        columns = data.table(seed, 18)
        costs = np.array([columns[name] for name in COSTS], float).T
        return make(seed, 18), costs if y == COSTS else columns[y]

    return source


def stream(y):
    return lambda seed, _: (pa.table(data.table(seed, 18)).to_batches(7), y)


def text(kind):
    def source(seed, folder):
        (folder / f"{seed}.vw").write_bytes(data.vw_text(kind, seed, 18).encode())
        return (lv.read_vw(folder / f"{seed}.vw"),)

    return source


def trees(make, **options):
    return lambda seed, _: (make(seed, 20, **options), "tree")


class Case(NamedTuple):
    model: Any
    source: Callable
    start: str = "fit"  # the method that trains it; an empty name leaves it unfitted
    resumes: bool = True


Oaa, Woaa, Binary = lv.OneAgainstAll, lv.WeightedOneAgainstAll, lv.BinaryClassifier
Csoaa, Wap = lv.CostSensitiveOneAgainstAll, lv.WeightedAllPairs
# By name: the estimator, a black box for it, its `y`, and its kind of text.
_REDUCTIONS = {
    "oaa": (Oaa, Scorer, "tree", "classes"),
    "woaa": (Woaa, Scorer, "kind", "from_zero"),
    "binary": (Binary, Scorer, "is_oak", "signs"),
    "regression": (lv.Regressor, Line, "price", "numbers"),
    "csoaa": (Csoaa, Line, COSTS, "costs"),
    "wap": (Wap, Scorer, COSTS, "costs"),
}


def _cases_of_every_reduction():
    for name, (kind, box, y, lines) in _REDUCTIONS.items():
        rows = table(y, "weight", late_class=name in ("oaa", "woaa"))
        yield name, Case(kind(features=FEATURES), rows)
        yield f"{name}-unfitted", Case(kind(lv.Linear(l2=1e-3), features=FEATURES), rows, "")
        yield f"{name}-text", Case(kind(), text(lines))
        yield f"{name}-box", Case(kind(box(), features=FEATURES), rows)
        yield f"{name}-box-unfitted", Case(kind(box(), features=FEATURES), rows, "")
        yield f"{name}-box-online", Case(kind(box(), features=FEATURES), rows, "partial_fit")
        yield f"{name}-box-dense", Case(kind(box()), matrix(data.dense, y))
        yield f"{name}-box-sparse", Case(kind(box()), matrix(data.csr, y))
        yield f"{name}-box-text", Case(kind(box(), bits=8), text(lines))
        if name != "regression":
            single = kind(box(), one_classifier=True)
            yield f"{name}-box-single-dense", Case(single, matrix(data.dense, y))
            single = kind(box(), one_classifier=True, features=FEATURES, bits=8)
            yield f"{name}-box-single", Case(single, table(y), "partial_fit")
        if box is Scorer:
            for suffix, inner in (("costing", None), ("box-costing", OnlineVoter())):
                costing = lv.Costing(inner, 3, max_weight=12.0 if name == "wap" else 2.5)
                yield f"{name}-{suffix}", Case(kind(costing, features=FEATURES), table(y, "weight"))
    for method in ("regression", "classifier", "pairs"):
        ranker = lv.CandidateRanker(
            group="visit", shared=["soil"], method=method, features=FEATURES
        )
        yield f"ranker-{method}", Case(ranker, table("axe"))
    yield "ranker-unfitted", Case(ranker, table("axe"), "")
    yield "ranker-text", Case(lv.CandidateRanker(interactions=[("s", "dish")]), text("blocks"))


def _cases_of_unusual_input():
    """Whatever later releases make of such input, these models keep their way."""
    codes = ["größe", "code", "digits", "codes", "whole_float", "unsigned"]
    readings = {
        "inferred": (["note", "größe", "code", "digits"], trees(data.unusual)),
        "words": ({"note": lv.Text(ngrams=2)}, trees(data.unusual)),
        "letters": ({"note": lv.Text(0, (2, 3), lowercase=False)}, trees(data.unusual)),
        "categories": (dict.fromkeys(codes, lv.Category()), trees(data.unusual)),
        "index": (None, trees(data.with_index_column)),
        "named-index": (None, trees(data.with_index_column, name="plot")),
        "frame-index": (None, trees(data.indexed_frame, name="plot")),
        "text": (None, text("unusual")),
    }
    for name, (features, source) in readings.items():
        yield f"unusual-{name}", Case(Oaa(features=features), source)
        yield f"unusual-{name}-box", Case(Oaa(Scorer(), features=features), source, "partial_fit")


def _on_table(kind, learner=None, y="tree", **options):
    return Case(kind(learner, features=FEATURES, **options), table(y))


CASES = {
    **dict(_cases_of_every_reduction()),
    **dict(_cases_of_unusual_input()),
    "oaa-dense": Case(Oaa(), matrix(data.dense, "kind")),
    "oaa-sparse": Case(Oaa(lv.Linear("logistic")), matrix(data.csr, "kind")),
    "oaa-options": _on_table(
        Oaa,
        classes=["yew", "oak", "fig", "elm"],
        class_weight={"fig": 2},
        decision="first",
        interactions=[("soil", "height")],
        keep_names=True,
        random_state=7,
        threads=2,
        on_error="skip",
    ),
    "csoaa-matrix": _on_table(Csoaa, cost_matrix=MATRIX, cost_scale=2),
    "csoaa-box-matrix": _on_table(Csoaa, Line(), cost_matrix=np.array(MATRIX)),
    "wap-box-matrix": _on_table(Wap, Scorer(), cost_matrix=MATRIX, cost_scale=2),
    "oaa-box-voter": _on_table(Oaa, Voter(), random_state=7)._replace(resumes=False),
    "oaa-box-scores": _on_table(Oaa, Scorer(), decision="score", class_weight="balanced"),
    "oaa-box-first": _on_table(Oaa, OnlineVoter(), decision="first", classes=data.TREES),
    "woaa-box-costing-single": _on_table(Woaa, lv.Costing(OnlineVoter(), 2), one_classifier=True),
    "oaa-box-single-sparse": Case(Oaa(Scorer(), one_classifier=True), matrix(data.csr, "tree")),
    "oaa-box-crossed": Case(Oaa(Scorer(), interactions=[("", "")]), matrix(data.dense, "tree")),
    "oaa-box-stream": Case(Oaa(Scorer(), features=FEATURES, passes=2), stream("tree")),
}
# Cases over the built-in learner that are also kept as model files, and those with an increment.
FILES = [name for name in CASES if name.startswith("unusual") and not name.endswith("box")]
INCREMENTS = [*_REDUCTIONS, "ranker-pairs", "woaa-costing", "unusual-words"]


def train(name, folder):
    case = CASES[name]
    model = copy.deepcopy(case.model)
    return getattr(model, case.start)(*case.source(1, folder)) if case.start else model


def _state(model, arguments):
    found = {}
    for name in (*_ANSWERS, *_FITTED, "progressive_loss_"):
        value = getattr(model, name, None)
        if value is not None:
            try:
                found[name] = np.asarray(value(arguments[0]) if callable(value) else value).tolist()
            except AttributeError:
                assert name == "predict_proba"
    return found | {"score": model.score(*arguments)}


def observe(name, model, folder):
    """What a case's model answers, before and after it goes on training."""
    case = CASES[name]
    if not case.start:
        model.fit(*case.source(1, folder))
    found = {"loaded": _state(model, case.source(2, folder))}
    if case.resumes:
        found["resumed"] = _state(
            model.partial_fit(*case.source(3, folder)), case.source(2, folder)
        )
    return found


def values():
    """Everything else that users may have pickled."""
    return {
        "linear": lv.Linear("quantile", 0.1, 1e-5, 1e-4, adaptive=False, quantile_tau=0.9),
        "costing": lv.Costing(lv.Linear("hinge"), 4, max_weight=2.0),
        "kinds": [lv.Text(2, (3, 4), False), lv.Category(), lv.Number(), lv.Vector()],
        "text": lv.read_vw(os.devnull),
        "errors": [lv.DataError("row 3: no label"), lv.ModelFileError("damaged")],
        "evaluation": Oaa().fit(["oak", "elm"], ["a", "b"]).evaluate(["oak"] * 2, ["a", "b"]),
    }


def main(target, scratch):
    def dump(name, value):
        (target / f"{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))

    target.mkdir()
    dump("values", values())
    answers = {}
    for name, case in CASES.items():
        model = train(name, scratch)
        dump(name, model)
        if name in FILES:
            model.save(target / f"{name}.lv")
        if name in INCREMENTS:
            part = copy.deepcopy(model).partial_fit(*case.source(4, scratch))
            dump(f"{name}.increment", part.increment(model))
            merged = lv.merge([part.increment(model)] * 2, model)
            answers[f"{name}.increment"] = observe(name, merged, scratch)
        answers[name] = observe(name, model, scratch)
    answers = json.loads(json.dumps(answers), parse_float=lambda text: float(f"{float(text):.8g}"))
    lines = (f"{json.dumps(name)}: {json.dumps(found)}" for name, found in answers.items())
    (target / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
