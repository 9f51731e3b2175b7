"""Writes a folder of sample models and their scores, for a new version of the file format.

Run it once per version, as `python write_samples.py FOLDER`. Existing samples never change.
"""

import datetime
import json
import pickle
import subprocess
import sys
from pathlib import Path

import leveret as lv

HERE = Path(__file__).parent
TABLE = {
    "visit": [1, 1, 2, 2, 3, 3],
    "note": ["old oak", "an elm", "ripe fig", "young oak", "tall elm", "fig jam"],
    "soil": ["clay", "clay", None, None, "sand", "sand"],
    "height": [30.0, 22.5, 4.0, 3.0, None, 0.5],
    "rings": [[1.0, 2.0], [0.5, 0.0], [3.0, 1.0], [2.0, 2.0], [0.0, 1.0], [1.0, 1.0]],
    "bark": [[float((3 + row) * at % 7) for at in range(130)] for row in range(6)],
    "tree": ["oak", "elm", "fig", "oak", "elm", "fig"],
    "planted": [datetime.date(1990 + 5 * at, 1 + at, 9) for at in range(6)],
    "uses": [["wood", "shade"], ["shade"], ["food"], [], ["wood"], ["food"]],
    "price": ["1.200,50 €", "950 €", "1.400 €", "?", "12,5 €", "80 €"],
    "felled": [f"{day}/03/24 10:00+09:00" for day in range(10, 16)],
    "plot": ["007", "012", "007", "B12", "120", "012"],
    "is_oak": [True, False, False, True, False, False],
    "saw": [9.0, 6.0, 1.0, 0.5, 7.0, None],
    "axe": [20.0, 4.0, 0.5, 1.0, 9.0, 0.0],
}
# Intervals need enough rows to hold some out.
LONGER = {"height": [n / 10 for n in range(200)], "axe": [n / 10 + n % 7 for n in range(200)]}
FEATURES = {
    "note": lv.Text(ngrams=2),
    "soil": lv.Category(),
    "height": lv.Number(),
    "rings": lv.Vector(),
}
CURVED = {"height": lv.Curve(3), "planted": lv.Time(), "soil": lv.Category()}
# By name: the estimator, its own arguments, and `y`.
FROM_PYTHON = {
    "oaa": (lv.OneAgainstAll, {"keep_names": True, "class_weight": {"fig": 2}}, "tree"),
    "woaa": (lv.WeightedOneAgainstAll, {"learner": lv.Costing(n_estimators=2)}, "tree"),
    "binary": (lv.BinaryClassifier, {"learner": lv.Linear("logistic", l1=1e-3, l2=1e-3)}, "is_oak"),
    "regression": (lv.Regressor, {"interactions": [("soil", "height")]}, "axe"),
    "csoaa": (lv.CostSensitiveOneAgainstAll, {}, ["saw", "axe"]),
    "wap": (lv.WeightedAllPairs, {"cost_matrix": [[0, 1, 2], [1, 0, 1], [5, 1, 0]]}, "tree"),
    "ranker": (lv.CandidateRanker, {"group": "visit", "shared": ["soil"]}, "axe"),
    "grades": (lv.Ranker, {"group": "visit"}, "axe"),
    "threshold": (lv.BinaryClassifier, {"threshold": 0.2}, "is_oak"),
    "intervals": (lv.Regressor, {"features": ["height"]}, "axe"),
    "curves": (lv.OneAgainstAll, {"features": CURVED}, "tree"),
    "network": (lv.OneAgainstAll, {"learner": lv.Network(5)}, "tree"),
    "dense": (lv.OneAgainstAll, {"features": ["bark"]}, "tree"),
    "dense_network": (lv.OneAgainstAll, {"learner": lv.Network(3), "features": ["bark"]}, "tree"),
    "members": (lv.OneAgainstAll, {"learner": lv.Network(3, n_estimators=2)}, "tree"),
    "svm": (lv.OneAgainstAll, {"learner": lv.SVM(2.0)}, "tree"),
    "compact": (lv.OneAgainstAll, {}, "tree"),
    "compact_network": (lv.Regressor, {"learner": lv.Network(5)}, "axe"),
    "multilabel": (lv.MultiLabel, {"features": {"note": lv.Text(idf=True)}}, "uses"),
    "tree": (lv.LabelTree, {"features": {"note": None, "height": None}}, "uses"),
    "priors": (lv.OneAgainstAll, {"features": ["note"]}, "tree"),
    "spelled": (lv.OneAgainstAll, {"features": ["price", "felled", "plot"]}, "tree"),
    "young": (lv.Regressor, {"features": {"height": lv.Curve(codes=True), "rings": None}}, "axe"),
}
FROM_COMMAND = {
    "command": "--oaa 3 -b 12 -q ab --ngram 2 --hash_seed 3 --loss_function logistic",
    "ftrl": "--oaa 3 --ftrl --l1 0.01 --affix=-2a --spelling a --ignore_linear b -q ab",
    "weights_only": "--oaa 3 --predict_only_model",
}
TEXT = HERE / "trees.vw"


def opened(path):
    return lv.load(path) if path.suffix == ".lv" else pickle.loads(path.read_bytes())


def observe(path):
    """The scores of a saved model, before and after it goes on training."""
    model = opened(path)
    data, y = (
        (TABLE, FROM_PYTHON[path.stem][2]) if path.stem in FROM_PYTHON else (lv.read_vw(TEXT), None)
    )
    if isinstance(model, lv.LabelTree):
        return {"probabilities": model.top_k(data, 3, return_scores=True)[1].tolist()}
    found = {"scores": model.decision_function(data).tolist()}
    if hasattr(model, "predict_proba"):
        found["probabilities"] = model.predict_proba(data).tolist()
    if path.stem == "threshold":
        found["answers"] = model.predict(data).astype(int).tolist()
    if path.stem == "intervals":
        found["intervals"] = model.predict_interval(data).tolist()
    if not path.stem.startswith("compact"):
        found["resumed"] = model.partial_fit(data, y).decision_function(data).tolist()
    return found


def main(folder):
    folder.mkdir()
    for name, (kind, arguments, y) in FROM_PYTHON.items():
        model = kind(**{"features": FEATURES, "passes": 2} | arguments)
        train = model.partial_fit if name == "young" else model.fit
        train(LONGER if name == "intervals" else TABLE, y).save(folder / f"{name}.lv")
    for name in ("compact", "compact_network"):
        lv.load(folder / f"{name}.lv").compact().save(folder / f"{name}.lv")
    for name, flags in FROM_COMMAND.items():
        command = [sys.executable, "-m", "leveret", "--quiet", *flags.split(), TEXT]
        subprocess.run([*command, "-f", folder / f"{name}.lv"], check=True)
    for path in folder.glob("*.lv"):
        path.with_suffix(".json").write_text(json.dumps(observe(path)) + "\n")
        path.with_suffix(".pickle").write_bytes(pickle.dumps(lv.load(path), protocol=4))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
