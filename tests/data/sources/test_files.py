"""Files as people save them, and damaged ones."""

import bz2
import csv
import gzip
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from data_support import MODEL, NEW, TRAIN, assert_as_clean, saved
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import leveret as lv
from leveret._data.sources.files import grid, lines, opening

CSV = TRAIN.to_csv(index=False)
RECORDS = TRAIN.astype({"day": str}).to_dict("records")
JSONL = "".join(json.dumps(row) + "\n" for row in RECORDS)
HEADER, BODY = CSV.split("\n", 1)
LAST_FIRST = TRAIN[TRAIN.columns[::-1]]

AS_SAVED = {
    "windows-1252": CSV.encode("cp1252"),
    "utf-16": TRAIN.to_csv(index=False, sep="\t").encode("utf-16"),
    "utf-16 without a mark": CSV.encode("utf-16-le"),
    "byte order mark": "\ufeff" + CSV,
    "mixed line ends": CSV.replace("\n", "\r\n", 9),
    "old mac": CSV.replace("\n", "\r"),
    "lines of spaces": CSV.replace("cards\n", "cards\n   \n\n", 3),
    "german": TRAIN.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "bars": TRAIN.to_csv(index=False, sep="|"),
    "all quoted": TRAIN.to_csv(index=False, sep="\t", quoting=csv.QUOTE_ALL),
    "tabs, unquoted": TRAIN.to_csv(index=False, sep="\t", quoting=csv.QUOTE_NONE),
    "backslashes": TRAIN.to_csv(index=False, doublequote=False, escapechar="\\"),
    "title": "Orders, May 2024\n\n" + CSV,
    "padded title": "Orders,,,,,,\n,,,,,,\nby,team,,,,,\n" + CSV,
    "sep line": "sep=;\n" + TRAIN.to_csv(index=False, sep=";"),
    "fenced": f"```csv\n{CSV}```\n",
    "trailing separators": CSV.replace("\n", ",\n"),
    "rows with a trailing separator": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "header with a trailing separator": HEADER + ",\n" + BODY,
    "header without a cell for the index": TRAIN.to_csv()[1:],
    "comments": "# exported Jan 5, 2020\n# more\n" + CSV,
    "index": TRAIN.to_csv(),
    "spaced": (HEADER.replace(",", ", ") + "\n" + BODY.replace("\n", "\n ")[:-1]),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "zstd": pa.compress(CSV.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("content", AS_SAVED.values(), ids=AS_SAVED)
def test_csv_as_people_save_it(content, tmp_path):
    assert_as_clean(saved(tmp_path, "t.csv", content))


def test_a_space_before_a_quoted_cell(tmp_path):
    rows = [LAST_FIRST.columns, *LAST_FIRST.astype(str).to_numpy()]
    text = "".join(", ".join('"' + c.replace('"', '""') + '"' for c in row) + "\n" for row in rows)
    found = MODEL.decision_function(saved(tmp_path, "t.csv", text))
    assert_array_equal(found, MODEL.decision_function(TRAIN))


@pytest.mark.parametrize(
    "content",
    [JSONL, json.dumps(RECORDS, indent=1), json.dumps(RECORDS), JSONL.encode("utf-16")],
    ids=["lines", "indented", "array", "utf-16"],
)
def test_json_as_people_save_it(content, tmp_path):
    assert_as_clean(saved(tmp_path, "t.json", content))
    assert_as_clean(saved(tmp_path, "t.jsonl.gz", gzip.compress(JSONL.encode())))


def test_json_with_nan_long_lines_counts_and_late_keys(tmp_path):
    rows = [{"x": float("nan"), "counts": {"oak": 2}, "text": "ab " * 700_000, "y": 0}]
    rows += [{"x": n if n % 2 else str(n), "counts": {f"w{n}": 1.5}, "y": n % 2} for n in range(30)]
    rows += [{"late": True, "y": 1}]
    path = saved(tmp_path, "t.jsonl", "\n".join(map(json.dumps, rows)))
    found, expected = (lv.OneAgainstAll().fit(X, "y") for X in (path, rows))
    assert_array_equal(found.decision_function(path), expected.decision_function(rows))
    assert [type(spec) for spec in found.columns_.values()] == [
        lv.Curve,
        lv.Vector,
        lv.Text,
        lv.Category,
    ]


@pytest.mark.parametrize(
    "cells", [[{"id": 1, "geo": {"lat": 1}}] * 2, [3, {"a": 1}], ["", [{"a": [1, {}]}]]]
)
def test_nested_json_may_be_left_out(cells, tmp_path):
    path = saved(
        tmp_path, "t.jsonl", "\n".join(json.dumps({"x": 1, "m": m, "y": "a"}) for m in cells)
    )
    assert lv.OneAgainstAll(exclude=["m"]).fit(path, "y").rows_learned_ == 2
    with pytest.raises(lv.DataError, match=r"column 'm'.*not supported"):
        lv.OneAgainstAll().fit(path, "y")


def test_the_header_settles_the_delimiter(tmp_path):
    rows = pd.DataFrame({"t": ["x = 1;\n\ty = 2;\n" * 70] * 4, "y": [0, 1] * 2})
    for content in (rows.to_csv(index=False), "t;y\n" + "hi, you;a,b\nho, me;a,c\n" * 2):
        assert lv.OneAgainstAll().fit(saved(tmp_path, "t.csv", content), "y").rows_learned_ == 4


def test_rows_that_may_not_be_such_get_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="repeat the header"):
        assert len(MODEL.predict(saved(tmp_path, "t.csv", CSV + CSV))) == 2 * len(TRAIN)
    with pytest.warns(UserWarning, match="read as two rows"):
        lv.OneAgainstAll().fit(saved(tmp_path, "t.tsv", 'y\tt\na\tx\nb\t"one\nc\ttwo"\n'), "y")


def test_parquet_folders_of_other_writers(tmp_path):
    rows = {"x": ["p", "q"], "k": [1, 2], "j": ["a", "b"], "y": [0, 1]}
    pl.DataFrame(rows).write_parquet(tmp_path / "polars", partition_by=["k", "j"])
    (tmp_path / "pandas").mkdir()
    for kind in ("category", "str"):
        pd.DataFrame(rows).astype({"x": kind}).to_parquet(tmp_path / "pandas" / kind)
    for folder in tmp_path.iterdir():
        assert lv.OneAgainstAll().fit(folder, "y").predict(rows).tolist() == [0, 1]


def test_a_workbook(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        TRAIN.to_excel(book, sheet_name="May", index=False, startrow=2, startcol=1)
        book.sheets["May"]["A1"] = "Orders"
        NEW.to_excel(book, sheet_name="June", index=False)
    assert_as_clean(path)
    assert len(MODEL.predict(lv.read_table(path, sheet="June"))) == len(NEW)
    with pytest.raises(lv.DataError, match="no sheet 'July'"):
        MODEL.predict(lv.read_table(path, sheet="July"))


def test_what_a_file_cannot_tell(tmp_path):
    path = saved(
        tmp_path, "t.txt", "Łódź:1.400:01/02/2024:a\nŚrem:1.850:03/04/2024:b\n".encode("cp1250")
    )
    file = lv.read_table(
        path, header=False, delimiter=":", encoding="cp1250", decimal=",", order="dmy"
    )
    meant = {"0": ["Łódź", "Śrem"], "1": [1400, 1850], "2": ["2024-02-01", "2024-04-03"]}
    found = lv.OneAgainstAll().fit(file, "3").decision_function(meant)
    assert_array_equal(found, lv.OneAgainstAll().fit(meant, ["a", "b"]).decision_function(meant))


def test_a_file_of_rs_tells_a_missing_text_from_the_name_na(tmp_path):
    rows = "".join(f'"{n}",{cell}\n' for n, cell in enumerate(['"NA"', "NA", '"EU"'] * 40))
    model = lv.OneAgainstAll().fit(saved(tmp_path, "t.csv", '"","x"\n' + rows), [0, 1, 2] * 40)
    assert model.predict({"x": ["NA", None, "EU"]}).tolist() == [0, 1, 2]


def test_prices_between_semicolons(tmp_path):
    model = lv.Regressor().fit(
        saved(tmp_path, "t.csv", "x;y\n" + "a;950\nb;1.400\nc;1.850\n" * 30), "y"
    )
    assert model.predict({"x": ["a", "b", "c"]}) == pytest.approx([950, 1400, 1850], abs=20)


def test_one_column_keeps_its_empty_rows_and_its_punctuation(tmp_path):
    model = lv.OneAgainstAll().fit(["a", "b c"], [0, 1])
    assert model.predict(saved(tmp_path, "t.csv", 'text\nb; c\n\n"a, a"\nb|c\n'))[
        [0, 2, 3]
    ].tolist() == [1, 0, 1]


def quoted_rows(delimiter, *, closed=True):
    texts = [f"w{n}" for n in range(30)]
    texts[5], texts[20] = '"' + texts[5], texts[20] + '"' * closed
    return f"y{delimiter}text\n" + "".join(
        f"{n % 2}{delimiter}{own}\n" for n, own in enumerate(texts)
    )


def test_a_stray_quote_swallows_no_row(tmp_path):
    for closed in (True, False):
        path = saved(tmp_path, "t.tsv", quoted_rows("\t", closed=closed))
        assert lv.OneAgainstAll().fit(path, "y").rows_learned_ == 30
    with pytest.raises(lv.DataError, match="line 7: a quote opens"):
        lv.OneAgainstAll().fit(saved(tmp_path, "t.csv", quoted_rows(",", closed=False)), "y")
    with pytest.warns(UserWarning, match="look like rows"):
        lv.OneAgainstAll().fit(saved(tmp_path, "t.csv", quoted_rows(",")), "y")


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_cell_may_have_several_lines(delimiter, tmp_path):
    rows = TRAIN.assign(note=TRAIN["note"].str.replace(" ", "\n"))
    rows.to_csv(path := tmp_path / "t.csv", index=False, sep=delimiter)
    assert_array_equal(MODEL.decision_function(path), MODEL.decision_function(rows))


def changed(content):
    return content[: (at := len(content) // 2)] + bytes([content[at] ^ 1]) + content[at + 1 :]


DAMAGED = {
    "half.csv.zst": (AS_SAVED["zstd"][:1500], "cannot be read"),
    "half.csv.gz": (AS_SAVED["gzip"][:-4], "cannot be read"),
    "changed.csv.gz": (changed(gzip.compress(CSV.encode(), 0)), "cannot be read"),
    "changed.jsonl.gz": (changed(gzip.compress(JSONL.encode(), 0)), "cannot be read"),
    "byte.csv": (CSV.encode() + b"caf\xe9,1,2024-01-01,1,True,EU,cards\n", "encoding"),
    "cut.csv": (CSV[:-20], "line 241: found . cells; expected 7"),
    "totals.csv": (CSV + "Total,99999.5,,,,,\n", "row 240.*totals"),
    "quote.csv": ('team,note\na,"one"\nb,"two"\na,"cut off in the mi', "line 4: a quote opens"),
    "russian.csv": (("note,team\n" + "привет мир,да\n" * 9).encode("cp1251"), "encoding"),
    "japanese.csv": (("note,team\n" + "東京の天気,はい\n" * 9).encode("cp932"), "encoding"),
    "t.csv.xz": (b"\xfd7zXZ\0", "xz"),
    "columns.json": (TRAIN.to_json(date_format="iso"), "orient='records'"),
    "cut.jsonl": (JSONL[:-20], "line 240"),
    "numbers.json": ("[1, 2]", "an object for each row"),
    "empty.csv": ("", "no rows"),
    "cut.xlsx": (b"PK\x03\x04", "workbook"),
    "cut.parquet": (TRAIN.to_parquet()[:-9], "cannot be read"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_file_is_an_error(name, tmp_path):
    content, cause = DAMAGED[name]
    with pytest.raises(lv.DataError, match=f"{name}.*{cause}"):
        lv.OneAgainstAll().fit(saved(tmp_path, name, content), "team")


def test_a_parquet_folder_has_the_columns_of_all_its_files(tmp_path):
    parts = [pa.table({"x": [1, 2], "y": [0, 1]}), pa.table({"x": [0.5], "y": [1], "z": ["a"]})]
    for year, part in enumerate(parts):
        (tmp_path / f"year={year}").mkdir()
        pq.write_table(part, tmp_path / f"year={year}" / "part.parquet")
    saved(tmp_path, "README.md", "About these files")
    model = lv.OneAgainstAll().fit(tmp_path, "y")
    assert (set(model.columns_), model.rows_learned_) == ({"x", "z", "year"}, 3)
    saved(tmp_path / "year=1", "more.parquet", b"")
    with pytest.raises(lv.DataError, match=r"more\.parquet"):
        model.predict(tmp_path)


@pytest.mark.parametrize(
    ("name", "content"), [("t.csv", AS_SAVED["german"]), ("t.jsonl", JSONL)], ids=["csv", "json"]
)
def test_a_large_file_is_a_stream_of_the_same_rows(name, content, tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "HELD_BYTES", 3000)
    monkeypatch.setattr(grid, "_BLOCK_BYTES", 3000)
    monkeypatch.setattr(lines, "_BLOCK_CHARACTERS", 3000)
    assert_as_clean(saved(tmp_path, name, content))


def generated(seed, rows, zone):
    random = np.random.default_rng(seed)
    seconds = pd.to_timedelta(random.integers(10**8, size=rows), "s")
    columns = {
        "amount": (random.normal(size=rows) * 10.0 ** random.integers(6)).round(
            random.integers(1, 6)
        ),
        "count": pd.array(random.integers(-5, 2000, size=rows), "Int64"),
        "when": (pd.Timestamp("2022-01-01", tz="UTC") + seconds).tz_convert(zone),
        "day": (pd.Timestamp("2022-01-01") + seconds).normalize(),
        "flag": pd.array(random.random(rows) < 0.5, "boolean"),
        "code": random.choice(["01234", "00007", "99999"], rows),
        "mixed": random.choice(["11", "B7", "2"], rows),
        "name": random.choice(["NA", "Zoë", 'a "b", c; d', "two\nlines", "null", "=1+1"], rows),
    }
    kept = random.permutation(list(columns))[: random.integers(2, len(columns) + 1)]
    frame = pd.DataFrame(
        {str(n): pd.Series(columns[n]).mask(random.random(rows) < 0.1) for n in kept}
    )
    classes = [["a", "é, b", "NA"], [1, 2, 30], [True, False]][random.integers(3)]
    return frame.assign(y=random.choice(classes, rows))


def containers(frame, folder):
    frame.to_parquet(folder / "t.parquet")
    yield from (frame, folder / "t.parquet")
    dialects = [
        (",", ".", "%Y-%m-%d", "utf-8"),
        (";", ",", "%d.%m.%Y", "cp1252"),
        ("\t", ".", "%m/%d/%Y", "utf-16"),
        ("|", ",", "%d %b %Y", "utf-8-sig"),
    ]
    for sep, decimal, days, encoding in dialects:
        written = frame.assign(day=frame["day"].dt.strftime(days)) if "day" in frame else frame
        path = folder / f"{encoding}.csv"
        written.to_csv(path, index=False, sep=sep, decimal=decimal, encoding=encoding)
        yield path
    rows = pa.table(frame).to_pylist()
    yield rows
    yield saved(folder, "t.jsonl", "".join(json.dumps(row, default=str) + "\n" for row in rows))


@settings(max_examples=20)
@given(
    st.integers(0, 2**32),
    st.integers(60, 260),
    st.sampled_from([None, "Asia/Tokyo", "Europe/Berlin"]),
)
def test_every_container_trains_the_same_model_and_gets_the_same_answers(seed, rows, zone):
    frame = generated(seed, rows, zone)
    expected = lv.OneAgainstAll().fit(frame, "y")
    scores = expected.decision_function(frame)
    with tempfile.TemporaryDirectory() as folder:
        forms = list(containers(frame, Path(folder)))
        for model in (lv.OneAgainstAll().fit(X, "y") for X in forms):
            assert repr(model.classes_) == repr(expected.classes_)
            for X in forms:
                assert_array_equal(model.decision_function(X), scores)
            one_by_one = [model.decision_function(row)[0] for row in forms[-2][:20]]
            assert_array_equal(one_by_one, scores[:20])


@pytest.mark.parametrize("setting", [{"skip_rows": 1}, {"delimiter": ";"}, {"sheet": "May"}])
def test_a_setting_that_the_format_does_not_have_gets_a_warning(setting, tmp_path):
    file = lv.read_table(saved(tmp_path, "t.jsonl", JSONL), **setting)
    with pytest.warns(UserWarning, match=f"read as json, so the setting {min(setting)} has no"):
        assert len(MODEL.predict(file)) == len(TRAIN)
