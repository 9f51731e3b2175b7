"""The reductions on public data. docs/learners.md says where it comes from.

The folder has Parquet files per data set, with the class in the column `label`:
{letter,pendigits,satimage,vowel}/{train,test} and bank_marketing/data.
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


def over_trees(data: Path) -> str:
    return _table(
        ["Data", "Classes", "OAA", "WOAA", "WOAA over Costing"],
        (multiclass_errors(data / name) for name in ("letter", "pendigits", "satimage", "vowel")),
    )


def telephone_campaign(data: Path) -> str:
    return _table(
        ["Policy", "Cost per client", "Share called"], campaign_costs(data / "bank_marketing")
    )
