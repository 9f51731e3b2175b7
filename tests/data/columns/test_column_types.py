"""What columns of strings are taken for in training, and how later cells are read."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from data_support import EXPECTED, MODEL, NEW, TRAIN, assert_as_clean
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from reference import spelling
from sklearn.linear_model import LogisticRegression

import leveret as lv
from leveret._core import cast_batch


def german(text):
    return text.translate(str.maketrans(",.", ".,"))


def spec_of(cells, **arguments):
    return lv.Regressor(**arguments).fit({"x": cells}, np.arange(len(cells)) % 2).columns_["x"]


def cast(cells, scalar, **spelled):
    column = {"name": "x", "kind": {"one": scalar}}
    batch = pa.record_batch({"x": pa.array(cells, pa.string())})
    return pa.record_batch(cast_batch(batch, [column], {"spellings": {"x": spelled}}, False))[
        0
    ].to_pylist()


AMOUNTS = {
    "plain": str,
    "signed": " {:+} ".format,
    "exponent": "{:.8e}".format,
    "thousands": "{:,.2f}".format,
    "german": lambda amount: german(f"{amount:,.2f}"),
    "comma": lambda amount: german(str(amount)),
    "french": lambda amount: german(f"{amount:,.2f}").replace(".", "\u202f") + "\xa0€",
    "swiss": lambda amount: "CHF " + f"{amount:,.2f}".replace(",", "'"),
    "dollars": "${:,.2f}".format,
}
DATES = [
    *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%y", "%-m/%-d/%Y"),
    *("%-d %b %Y", "%d-%b-%y", "%B %-d, %Y", "%a, %d %b %Y 00:00:00 GMT", "%Y%m%dT000000"),
    *("%d.%m.%y 00:00:00", "%m/%d/%Y 12:00 AM", "%Y-%m-%dT00:00:00.000", "%Y-%m-%d 00:00:00Z"),
    *("%a %b %d 00:00:00 +0000 %Y", "%Y年%m月%d日", "%Y-%m-%d 00:00 EST"),
]


@pytest.mark.parametrize("write", AMOUNTS.values(), ids=AMOUNTS)
def test_numbers_in_strings_are_numbers(write):
    model = assert_as_clean(TRAIN.assign(amount=TRAIN["amount"].map(write)))
    rows = NEW.assign(amount=NEW["amount"].map(write)).to_dict("records")
    for own in (MODEL, pickle.loads(pickle.dumps(model))):
        assert_array_equal(np.vstack([own.decision_function(row) for row in rows]), EXPECTED)


@pytest.mark.parametrize("form", DATES)
def test_dates_in_strings_are_dates(form):
    model = assert_as_clean(TRAIN.assign(day=TRAIN["day"].dt.strftime(form)))
    rows = NEW.assign(day=NEW["day"].dt.strftime(form)).to_dict("records")
    model = pickle.loads(pickle.dumps(model))
    assert_array_equal(np.vstack([model.decision_function(row) for row in rows]), EXPECTED)


@pytest.mark.parametrize("words", [("False", "True"), ("FALSE", "TRUE"), ("false", " true")])
def test_booleans_in_strings_are_booleans(words):
    assert_as_clean(TRAIN.assign(paid=np.array(words)[TRAIN["paid"].astype(int)]))
    for paid in (NEW["paid"].astype(int), NEW["paid"].map({True: "yes", False: "no"})):
        assert_array_equal(MODEL.decision_function(NEW.assign(paid=paid)), EXPECTED)


@pytest.mark.parametrize("mark", ["", " ", "?", "NA", "n/a", "-", "NULL", "#DIV/0!", "nan"])
def test_marks_for_missing_numbers_and_dates(mark):
    gaps = TRAIN.index % 7 == 0
    clean = TRAIN.assign(amount=TRAIN["amount"].mask(gaps), day=TRAIN["day"].mask(gaps))
    marked = TRAIN.assign(**{n: TRAIN[n].astype(str).mask(gaps, mark) for n in ("amount", "day")})
    found, expected = (
        lv.OneAgainstAll().fit(X, "team").decision_function(X) for X in (marked, clean)
    )
    assert_array_equal(found, expected)


@pytest.mark.parametrize("unit", ["{}%", "{} kg", "{}km/h"])
def test_a_unit_is_kept_apart_from_the_value_and_must_stay_the_same(unit):
    model = lv.OneAgainstAll().fit(TRAIN.assign(amount=TRAIN["amount"].map(unit.format)), "team")
    assert_array_equal(model.decision_function(NEW), EXPECTED)
    for own, cell in ((model, "12 g"), (MODEL, unit.format(12))):
        with pytest.raises(lv.DataError, match=f"'amount', row 0: found '{cell}'"):
            own.predict(NEW.assign(amount=cell))


NUMBERS = [str(number / 4) for number in range(100)]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["950", "1,400", "1,850"], lv.Curve),
        (["(5)", "-$3.50", "$-2", "\u22127"], lv.Curve),
        (["10:30", "9:05:01", "5:30 PM"], lv.Time),
        (["2", "3", "4", "5more"] * 20, lv.Text),
        (["4", "6", "8"] * 20 + ["rotary"], lv.Text),
        ([*map(str, range(100)), "c266"], lv.Text),
        (["36 months", "60 months"] * 20, lv.Text),
        (["01234", "99999"], lv.Text),
        (["1" * 23, "2" * 23], lv.Text),
        (["1.2.3", "10.0.1"], lv.Text),
        (["1.2.10", "1.13.11"], lv.Text),
        (["1.2.24", "31.12.24"], lv.Time),
        (["192.168.100.101", "192.168.100.102"], lv.Text),
        ([f"{n}A" for n in range(1, 40)], lv.Text),
        ([f"{n} {'kg' if n % 2 else 'g'}" for n in range(60)], lv.Text),
        ([*NUMBERS, "V45", "E878", "V10"], lv.Text),
        ([*NUMBERS, *(f"word {n}" for n in range(30))], lv.Text),
        (pd.Categorical(["1.5", "2.5"]), lv.Category),
        (pd.Categorical(["1", "2"]), lv.Category),
    ],
)
def test_what_a_column_is_taken_for(cells, kind):
    assert type(spec_of(cells)) is kind


def test_the_whole_column_is_the_evidence():
    days = ["01/02/2024"] * 30_000 + ["13/02/2024"]
    table = pa.table({"x": days, "y": np.arange(len(days)) % 2})
    for X in (table, iter(table.to_batches(1000))):
        assert lv.Regressor(passes=1).fit(X, "y").columns_["x"] == lv.Time(order="dmy")


@pytest.mark.parametrize(
    ("cells", "advice", "spec", "meant"),
    [
        (["01/02/2024", "03/04/2024"], "order", lv.Time(order="mdy"), ["2024-01-02", "2024-03-04"]),
        (["24-12-30", "24-12-31"], "order", lv.Time(order="ymd"), ["2024-12-30", "2024-12-31"]),
        (["1,401", "2,852"], "decimal", lv.Number(decimal=","), [1.401, 2.852]),
        (["950", "1.400"], "decimal", lv.Number(decimal=","), [950, 1400]),
    ],
)
def test_what_cannot_be_told_names_the_argument_that_settles_it(cells, advice, spec, meant):
    with pytest.raises(lv.DataError, match=f"column 'x'.*{advice}=.* in overrides.*--"):
        spec_of(cells, on_error="skip")
    model = lv.Regressor(overrides={"x": spec}).fit({"x": cells}, [0, 1])
    assert model.columns_["x"] == spec
    assert_array_equal(model.predict({"x": cells}), model.predict({"x": meant}))


def test_overrides_have_the_last_word():
    for spec in (lv.Category(), lv.Text()):
        assert spec_of(NUMBERS, overrides={"x": spec}) == spec
    assert spec_of([20240131, 20240201], overrides={"x": lv.Time()}) == lv.Time()
    with pytest.raises(lv.DataError, match="found '31/12/2024'; expected a date such as 12/31"):
        spec_of(["31/12/2024"], overrides={"x": lv.Time(order="mdy")})


def test_times_may_have_nanoseconds():
    times = pd.Series(pd.date_range("2024-01-01", periods=300, freq="3600000000123ns"))
    models = (lv.Regressor().fit({"t": own}, np.arange(300)) for own in (times, times.astype(str)))
    np.testing.assert_allclose(*(model.predict({"t": times}) for model in models), atol=1e-4)


def test_negative_amounts_as_accountants_write_them():
    cells = ["$(1,200.50)", "($1,200.50)", "1200.50-", " $-   ", "-"]
    assert cast(cells, "number") == [-1200.5, -1200.5, -1200.5, 0, None]


@pytest.mark.parametrize(
    "write", [str, pd.Timedelta.isoformat, lambda own: str(own.to_pytimedelta())]
)
def test_durations_are_seconds(write):
    spans = pd.Series(pd.to_timedelta(np.arange(-50, -1) * 9876.5, "s"))
    model = lv.Regressor().fit({"x": spans.map(write)}, np.arange(49))
    assert_array_equal(
        model.predict({"x": spans}),
        lv.Regressor().fit({"x": spans}, np.arange(49)).predict({"x": spans}),
    )


def test_a_true_number_among_strings_is_not_read_again(tmp_path):
    model = lv.Regressor().fit({"x": ["1.380,50", "12,5", "900,25"]}, [1380, 12, 900])
    (path := tmp_path / "t.jsonl").write_text('{"x": 1.125}\n{"x": "NA"}\n')
    for X in ([{"x": 1.125}, {"x": "NA"}], path):
        assert model.predict(X)[0] == model.predict({"x": 1.125})[0]


def test_a_first_text_may_be_a_number():
    model = lv.OneAgainstAll().partial_fit(["2024"], ["a"]).partial_fit(["hello there"], ["b"])
    assert model.predict(["hello"]).tolist() == ["b"]


def test_a_word_among_numbers_is_an_error_or_a_skipped_row():
    X, y = {"x": [*NUMBERS, "pending"]}, np.arange(101)
    with pytest.raises(lv.DataError, match=r"'x', row 100: found 'pending'.*Category\(\)"):
        lv.Regressor().fit(X, y)
    with pytest.warns(UserWarning, match="pending"):
        model = lv.Regressor(on_error="skip").fit(X, y)
    assert (model.rows_learned_, model.rows_skipped_) == (100, 1)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("amount", "much"),
        ("amount", "1,400"),
        ("amount", True),
        ("day", "01/02/2024"),
        ("day", "2024-02-30"),
        ("day", 1704067200),
        ("paid", "perhaps"),
        ("paid", 2),
        ("region", 7),
    ],
)
def test_a_cell_that_cannot_be_read_is_an_error(name, cell):
    row = NEW.iloc[0].to_dict() | {name: cell}
    for X in (row, [row], pd.DataFrame([row])):
        with pytest.raises(lv.DataError, match=f"column '{name}', row 0"):
            MODEL.predict(X)


def test_only_a_file_may_have_another_order_of_day_and_month(tmp_path):
    model = lv.OneAgainstAll().fit(TRAIN.assign(day=TRAIN["day"].dt.strftime("%d/%m/%Y")), "team")
    american = NEW.assign(day=NEW["day"].dt.strftime("%m/%d/%Y"))
    with pytest.raises(lv.DataError, match="expected a date such as 31/12/2024"):
        model.predict(american)
    american.to_csv(tmp_path / "t.csv", index=False)
    assert_array_equal(model.decision_function(tmp_path / "t.csv"), EXPECTED)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Europe/Berlin", "America/New_York", "UTC"])
def test_an_instant_is_the_same_in_any_zone_and_spelling(zone):
    times = pd.Series(pd.date_range("2024-01-01", periods=900, freq="7h", tz=zone))
    night = (times.dt.hour < 6).to_numpy()
    forms = [times, times.astype(str), times.dt.tz_convert("UTC").dt.strftime("%FT%T.000Z")]
    forms += [times.dt.tz_convert("Asia/Kolkata"), times.dt.tz_localize(None)]
    expected = lv.BinaryClassifier().fit({"t": times}, night).decision_function({"t": times})
    assert ((expected > 0) == night).all()
    for trained in forms[:2]:
        model = lv.BinaryClassifier().fit({"t": trained}, night)
        for asked in forms:
            assert_array_equal(model.decision_function({"t": asked}), expected)
            assert model.decision_function({"t": asked.tolist()[500]}) == expected[500]


@pytest.mark.parametrize("overrides", [None, {"x": lv.Category()}])
@pytest.mark.parametrize("codes", [[11, 12, -1], ["11", "12", "B7"], ["11.0", "12", "B7"]])
def test_a_code_is_the_same_as_a_number_or_a_string(codes, overrides):
    model = lv.OneAgainstAll(overrides=overrides).fit({"x": codes * 40}, [0, 1, 2] * 40)
    expected = model.decision_function({"x": codes[0]})
    for cell in (11, 11.0, "11", "11.0", " 11"):
        assert_array_equal(model.decision_function({"x": cell}), expected)
        assert_array_equal(model.decision_function({"x": [cell] * 3})[2:], expected)
    assert expected.argmax() == 0


def test_a_code_that_lost_its_zeros_is_padded_or_refused():
    assert_array_equal(MODEL.decision_function(NEW.astype({"zip": int})), EXPECTED)
    ragged = lv.OneAgainstAll().fit({"x": ["007", "07", "12"]}, [0, 1, 2])
    assert ragged.predict({"x": ["007", "07"]}).tolist() == [0, 1]
    with pytest.raises(lv.DataError, match="leading zeros"):
        ragged.predict({"x": 7})


def test_wide_letters_and_no_break_spaces_are_the_plain_ones():
    odd = NEW["note"].str.replace(" ", "\xa0").str.replace("l", "\uff4c")
    assert_array_equal(MODEL.decision_function(NEW.assign(note=odd)), EXPECTED)


def test_targets_costs_and_weights_may_be_strings():
    written = TRAIN.assign(amount=TRAIN["amount"].map(AMOUNTS["german"]))
    for make, y, weight in [
        (lv.Regressor, "amount", None),
        (lv.OneAgainstAll, "team", "amount"),
        (lv.CostSensitiveOneAgainstAll, ["amount", "paid"], None),
    ]:
        found, expected = (make().fit(X, y, weight) for X in (written, TRAIN))
        assert_array_equal(found.predict(NEW), expected.predict(NEW))
        assert found.score(written, y, weight) == expected.score(TRAIN, y, weight)


@pytest.mark.parametrize("first", [1, 50])
def test_partial_fit_types_its_columns_too(first):
    def trained(rows):
        model = lv.OneAgainstAll()
        model.partial_fit(rows[:first].assign(amount=None), "team")
        return model.partial_fit(rows[first:], "team").decision_function(NEW)

    assert_array_equal(trained(TRAIN.astype(str)), trained(TRAIN))


def test_another_librarys_learner_gets_the_same_features():
    models = (lv.OneAgainstAll(LogisticRegression(solver="liblinear")) for _ in range(2))
    found, expected = (
        m.fit(X, "team") for m, X in zip(models, (TRAIN.astype(str), TRAIN), strict=True)
    )
    assert_array_equal(found.decision_function(NEW.astype(str)), expected.decision_function(NEW))


def test_a_spreadsheets_numbers_of_days_get_a_warning():
    serial = (TRAIN["day"] - pd.Timestamp("1899-12-30")).dt.days
    with pytest.warns(UserWarning, match="'day' seems to have a spreadsheet's"):
        lv.OneAgainstAll().fit(TRAIN.assign(day=serial), "team")


@settings(max_examples=300)
@given(st.from_regex(r"[-+]?(\d{0,4}[.,' ]){0,3}\d{0,4}", fullmatch=True, alphabet="0159-+.,' "))
def test_numbers_are_the_twins(text):
    for decimal in ".,":
        expected = spelling.number(text, decimal)
        if expected is not None or " " not in text.strip("-+")[:1] + text[-1:]:
            assert cast([text], "number", decimal=decimal, has_thousands=True) == [expected]


@settings(max_examples=300)
@given(
    st.from_regex(
        r"([12]0)?\d?\d[-./][01]?\d[-./]([12]0)?\d?\d", fullmatch=True, alphabet="01239-./"
    )
)
def test_dates_are_the_twins(text):
    for order in ("dmy", "mdy", "ymd"):
        day = spelling.date(text, order)
        assert cast([text], "moment", order=order) == [
            day and datetime.datetime.combine(day, datetime.time())
        ]


@given(st.datetimes(datetime.datetime(1900, 1, 1), datetime.datetime(2200, 1, 1)))
def test_times_keep_their_microseconds(moment):
    written = [moment.isoformat(), moment.strftime("%b %d %Y, %I:%M:%S.%f %p")]
    assert cast(written, "moment") == [moment] * 2
