"""A dict is read in the core without a table around it, and gets the answer that a table gets."""

import datetime
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leveret as lv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MOMENTS = [datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=41 * n) for n in range(200)]
ROWS = range(len(MOMENTS))
TABLE = {
    "nights": [n % 9 for n in ROWS],
    "rate": [None if n % 17 == 0 else 50 + n * 0.37 for n in ROWS],
    "hotel": [["city", "resort", "Île"][n % 3] for n in ROWS],
    "note": [f"late check in w{n % 11}" for n in ROWS],
    "repeat": [n % 4 == 0 for n in ROWS],
    "arrival": [moment.date() for moment in MOMENTS],
    "booked": MOMENTS,
    "paid": [f"{moment:%d/%m/%Y}" for moment in MOMENTS],
    "fee": [f"1.{n % 7}00,50 €" for n in ROWS],
}
LABELS = [n % 3 + (n % 4 == 0) for n in ROWS]

moments = st.datetimes(datetime.datetime(1990, 1, 1), datetime.datetime(2060, 1, 1))
numbers = st.integers(-5, 500) | st.floats(-1e3, 1e3) | st.sampled_from([np.nan, "12", "1.5", "x"])
dates = moments.map(datetime.datetime.date)
CELLS = {
    "nights": numbers | st.booleans(),
    "rate": numbers,
    "hotel": st.sampled_from(["city", "Île", "", "new", 7]),
    "note": st.text(max_size=20) | st.just("Late check in w3"),
    "repeat": st.booleans() | st.sampled_from([0, 1, "true", "No"]),
    "arrival": dates | dates.map(str) | st.sampled_from(["3 March 2024", "soon"]),
    "booked": moments | moments.map(str) | st.just("2024-03-01T10:00:00+02:00"),
    "paid": dates | st.sampled_from(["13/02/2024", "01/02/2024", "2024-02-01", "02/13/2024"]),
    "fee": st.sampled_from(["1.300,50 €", "950 €", "1,300.50 €", "?", 1200.5]),
}


@cache
def model_of(kind):
    if kind == "young":
        return lv.OneAgainstAll().partial_fit(TABLE, LABELS)
    learner = lv.Network(8) if kind == "network" else None
    crossed = [("hotel", "note")] if kind == "crossed" else None
    model = lv.OneAgainstAll(learner, interactions=crossed, passes=2).fit(TABLE, LABELS)
    return model.compact() if kind == "compact" else model


def outcome(model, X):
    try:
        return model.decision_function(X).tolist()
    except lv.DataError as error:
        return str(error)


@pytest.mark.parametrize("kind", ["linear", "young", "network", "crossed", "compact"])
@settings(max_examples=120)
@given(st.sampled_from(ROWS), st.lists(st.sampled_from(list(CELLS)), max_size=3), st.data())
def test_a_dict_gives_what_a_table_of_that_row_gives(kind, at, changed, data):
    row = {name: cells[at] for name, cells in TABLE.items()}
    row |= {name: data.draw(st.none() | CELLS[name]) for name in changed}
    expected = outcome(model_of(kind), pa.Table.from_pylist([row]))
    assert outcome(model_of(kind), row) == expected
    assert outcome(model_of(kind), dict(reversed(row.items())) | {"other": object()}) == expected


def test_the_core_reads_dates_and_spelled_numbers_itself():
    row, core = {name: own[5] for name, own in TABLE.items()}, model_of("linear")._trained.backend
    found = core.model.predict_record(row, "scores", True).values
    assert found.tolist() == model_of("linear").decision_function(TABLE)[5].tolist()


def test_a_dict_follows_further_training():
    model, row = lv.OneAgainstAll(), {name: own[5] for name, own in TABLE.items()}
    table = pa.table(TABLE)
    for rows in (slice(0, 12), slice(12, 40), slice(40, 200)):
        model.partial_fit(table[rows], LABELS[rows])
        assert model.decision_function(row).tolist() == model.decision_function(table[5:6]).tolist()
