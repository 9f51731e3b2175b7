"""Ways to decide from costs with `Linear`, on the telephone campaign of bank_marketing."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from measuring import table

import leveret as lv
from reductions import CALL_COST, campaign

NUMBERS = ["age", "balance", "previous"]
KNOTS = 8
PASSES = 2


def _scaled(values: Any, known: Any) -> Any:
    return ((values - known.mean()) / known.std()).clip(-4, 4)


def _prepared(clients: Any, held_out: Any) -> dict[str, Any]:
    """The table with its numbers in three forms, each made from the training rows alone."""
    scaled = {name: clients[name] for name in clients.column_names}
    tents = {}
    for name in NUMBERS:
        values = clients[name].to_numpy()
        known = values[~held_out]
        scaled[name] = _scaled(values, known)
        knots = np.unique(np.quantile(known, np.linspace(0, 1, KNOTS)))
        for at, heights in enumerate(np.eye(len(knots))):
            tents[f"{name} {at}"] = np.interp(values, knots, heights)
    return {
        "As they are": clients,
        "Standardised, clipped at ±4": pa.table(scaled),
        f"The same, and {KNOTS} knots at quantiles": pa.table(scaled | tents),
    }


def policies(data: Path | None) -> str:
    if not data or not (data / "bank_marketing").exists():
        return "Not measured: it needs the folder `bank_marketing`."
    clients, accepts, gain, held_out = campaign(data / "bank_marketing")
    costs = np.column_stack([accepts * gain, np.full(len(gain), CALL_COST)])

    def rows() -> Iterator[list[str]]:
        for name, form in _prepared(clients, held_out).items():
            train, test = form.filter(~held_out), form.filter(held_out)
            plain = {
                field.name: lv.Category() if field.type == pa.string() else lv.Number()
                for field in form.schema
            }
            chance = lv.BinaryClassifier(lv.Linear("logistic"), features=plain, passes=PASSES)
            chance.fit(train, accepts[~held_out])
            calls = [chance.predict_proba(test)[:, 1] * gain[held_out] > CALL_COST]
            for kind in (lv.CostSensitiveOneAgainstAll, lv.WeightedAllPairs):
                model = kind(lv.Linear(), features=plain, passes=PASSES)
                calls.append(model.fit(train, costs[~held_out]).predict(test) == 1)
            spent = (np.where(called, CALL_COST, costs[held_out, 0]) for called in calls)
            yield [name, *(f"{cost.mean():.3f}" for cost in spent)]

    ways = ["Probability times gain", "`CostSensitiveOneAgainstAll`", "`WeightedAllPairs`"]
    return table(["Numbers", *ways], rows())
