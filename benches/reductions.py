"""The reductions on public data. docs/reductions.md says where it comes from.

The folder has Parquet files per data set, with the class in the column `label`:
{letter,pendigits,satimage,vowel}/{train,test}, {bank_marketing,modecanada}/data and
ud_ewt_pos/{dev,test}.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import measuring
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

import leveret as lv

SEEDS = range(3)
TEST_SHARE = 0.3
# Bahnsen's model of a deposit campaign: a quarter of the balance is deposited, at this margin.
CALL_COST, DEPOSIT_SHARE, MARGIN = 1.0, 0.25, 0.02463333
KNOWN_ONLY_AFTER_CALLING = ["contact", "day", "month", "duration", "campaign", "pdays"]


def _table(heading: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = ([f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in rows)
    return measuring.table(heading, cells)


def tree(seed: int | None = None) -> Any:
    return DecisionTreeClassifier(min_samples_leaf=2, random_state=seed)


def numbers_and_labels(path: Path) -> tuple[NDArray[Any], NDArray[Any]]:
    table = pq.read_table(path)
    numeric = [
        field.name
        for field in table.schema
        if field.name != "label"
        and (pa.types.is_integer(field.type) or pa.types.is_floating(field.type))
    ]
    matrix = np.column_stack([table[name].to_numpy() for name in numeric]).astype(np.float32)
    return matrix, np.array(table["label"].to_pylist())


def multiclass_errors(folder: Path) -> list[Any]:
    train, test = (numbers_and_labels(folder / f"{part}.parquet") for part in ("train", "test"))
    stacks: list[tuple[Any, Any]] = [
        (lv.OneAgainstAll, tree()),
        (lv.WeightedOneAgainstAll, tree()),
        (lv.WeightedOneAgainstAll, lv.Costing(tree(), n_estimators=10)),
    ]
    errors = [
        np.mean(
            [
                kind(learner, decision="vote", random_state=seed).fit(*train).predict(test[0])
                != test[1]
                for seed in SEEDS
            ]
        )
        for kind, learner in stacks
    ]
    return [folder.name, len(set(train[1])), *errors]


def campaign(folder: Path) -> tuple[Any, NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The clients, who accepts, what each would gain the bank, and who is held out."""
    table = pq.read_table(folder / "data.parquet").drop_columns(KNOWN_ONLY_AFTER_CALLING)
    table = table.filter(table["balance"].to_numpy() > 0)
    accepts = np.array(table["label"].to_pylist()) == "yes"
    gain = np.maximum(table["balance"].to_numpy() * DEPOSIT_SHARE * MARGIN, CALL_COST)
    held_out = np.random.default_rng(0).random(len(table)) < TEST_SHARE
    return table.drop_columns(["label"]), accepts, gain, held_out


def campaign_costs(folder: Path) -> list[tuple[str, float, float]]:
    clients, accepts, gain, held_out = campaign(folder)
    missed = accepts * gain
    stakes = np.abs(missed - CALL_COST)
    train, test = clients.filter(~held_out), clients.filter(held_out)

    def calls(learner: Any, weights: NDArray[Any] | None) -> NDArray[Any]:
        models = (lv.BinaryClassifier(learner, random_state=seed) for seed in SEEDS)
        return np.array([m.fit(train, accepts[~held_out], weights).predict(test) for m in models])

    costs = np.column_stack([missed, np.full(len(clients), CALL_COST)])[~held_out]
    chances = lv.BinaryClassifier().fit(train, accepts[~held_out]).predict_proba(test)[:, 1]
    policies = {
        "Call no one": np.zeros(len(test), bool),
        "Call everyone": np.ones(len(test), bool),
        "Tree, no weights": calls(tree(), None),
        "Tree, `sample_weight`": calls(tree(), stakes[~held_out]),
        "Costing over 10 trees": calls(lv.Costing(tree(), 10), stakes[~held_out]),
        "Costing over 100 trees": calls(lv.Costing(tree(), 100), stakes[~held_out]),
        "Probability times gain": chances * gain[held_out] > CALL_COST,
        "`CostSensitiveOneAgainstAll`": lv.CostSensitiveOneAgainstAll()
        .fit(train, costs)
        .predict(test),
        "`WeightedAllPairs`": lv.WeightedAllPairs().fit(train, costs).predict(test),
    }
    return [
        (name, np.where(called, CALL_COST, missed[held_out]).mean(), called.mean())
        for name, called in policies.items()
    ]


def ranker_errors(train: Any, test: Any, **arguments: Any) -> list[float]:
    """For tables with the columns `group`, `candidate` and `wrong`, which is the cost."""
    chosen = train.filter(train["wrong"].to_numpy() == 0)["candidate"].value_counts().to_pylist()
    popularity = {item["values"]: item["counts"] for item in chosen}
    groups, wrong = test["group"].to_numpy(), test["wrong"].to_numpy()
    order = np.lexsort(
        ([-popularity.get(name, 0) for name in test["candidate"].to_pylist()], groups)
    )
    most_frequent = wrong[order[np.unique(groups[order], return_index=True)[1]]].mean()
    rankers = (
        lv.CandidateRanker(group="group", method=method, **arguments)
        for method in ("regression", "classifier", "pairs")
    )
    return [most_frequent, *(-r.fit(train, "wrong").score(test, "wrong") for r in rankers)]


def travel_errors(folder: Path, **arguments: Any) -> list[float]:
    source = pq.read_table(folder / "data.parquet")
    groups = source["case"].to_numpy()
    of_mode, of_trip = ["cost", "ivt", "ovt", "freq"], ["dist", "income", "urban"]
    table = pa.table(
        {"group": groups, "candidate": source["alt"], "wrong": 1 - source["label"].to_numpy()}
        | {name: source[name] for name in of_mode + of_trip}
    )
    held_out = (np.random.default_rng(0).random(groups.max() + 1) < TEST_SHARE)[groups]
    return ranker_errors(
        table.filter(~held_out), table.filter(held_out), shared=of_trip, **arguments
    )


def word_contexts(source: Any) -> dict[str, list[str]]:
    forms, sentences = source["form"].to_pylist(), source["sent_id"].to_pylist()
    words = [form.lower() for form in forms]

    def neighbours(step: int) -> list[str]:
        return [
            words[at + step] if sentences[at + step : at + step + 1] == [sentence] else "<edge>"
            for at, sentence in enumerate(sentences)
        ]

    return {
        "word": words,
        "suffix": [word[-3:] for word in words],
        "shape": ["A" if f[0].isupper() else "9" if f[0].isdigit() else "a" for f in forms],
        "before": neighbours(-1),
        "after": neighbours(1),
    }


def tag_candidates(source: Any, tags: list[str]) -> Any:
    words = np.repeat(np.arange(len(source)), len(tags))
    candidates = np.tile(tags, len(source))
    wrong = candidates != np.array(source["label"].to_pylist())[words]
    columns = {name: pa.array(cells).take(words) for name, cells in word_contexts(source).items()}
    return pa.table({"group": words, "candidate": candidates, "wrong": wrong * 1.0} | columns)


def tagging_errors(folder: Path) -> list[float]:
    sources = [pq.read_table(folder / f"{part}.parquet") for part in ("dev", "test")]
    tags = sorted(set(sources[0]["label"].to_pylist()))
    train, test = (tag_candidates(source, tags) for source in sources)
    shared = train.column_names[3:]
    features = dict.fromkeys(["candidate", *shared], lv.Category())
    return ranker_errors(train, test, shared=shared, features=features)


def over_trees(data: Path) -> str:
    return _table(
        ["Data", "Classes", "OAA", "WOAA", "WOAA over Costing"],
        (multiclass_errors(data / name) for name in ("letter", "pendigits", "satimage", "vowel")),
    )


def telephone_campaign(data: Path) -> str:
    return _table(
        ["Policy", "Cost per client", "Share called"], campaign_costs(data / "bank_marketing")
    )


def rankers(data: Path) -> str:
    return _table(
        ["Data", "Most frequent choice", "regression", "classifier", "pairs"],
        [
            ["modecanada", *travel_errors(data / "modecanada")],
            ["ud_ewt_pos", *tagging_errors(data / "ud_ewt_pos")],
        ],
    )
