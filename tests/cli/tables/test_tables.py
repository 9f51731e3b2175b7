"""The command on tables."""

import gzip
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import answers, attempt, leveret, refusal, write

import leveret as lv
from leveret._data.sources.files import opening


def tickets(rows=300, seed=0):
    random = np.random.default_rng(seed)
    kinds = random.integers(3, size=rows)
    return pd.DataFrame(
        {
            "text": np.array(["card lost, sadly", 'a "refund"', "no login"])[kinds],
            "amount": (random.random(rows) * 50 + 30 * kinds).round(2),
            "zip": random.integers(1, 5, size=rows),
            "team": np.array(["cards", "billing", "access"])[kinds],
        }
    )


TRAIN, NEW = tickets(), tickets(40, seed=1)
EXPECTED = lv.train(TRAIN, "team", verbose=False).decision_function(NEW)
CSV = TRAIN.to_csv(index=False)


def assert_trains_as_train(flags):
    finished = leveret(f"{flags} --label team -f m")
    np.testing.assert_array_equal(lv.load("m").decision_function(NEW), EXPECTED)
    return finished


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.csv", lambda name: TRAIN.to_csv(name, index=False)),
        ("t [1].csv", lambda name: TRAIN.to_csv(name, index=False)),
        ("t.txt", lambda name: TRAIN.to_csv(name, index=False, sep="|")),
        ("t.tsv.gz", lambda name: TRAIN.to_csv(name, index=False, sep="\t")),
        ("t.parquet", TRAIN.to_parquet),
        ("t.jsonl", lambda name: TRAIN.to_json(name, orient="records", lines=True)),
        ("t.jsonl.gz", lambda name: TRAIN.to_json(name, orient="records", lines=True)),
        ("folder", lambda name: pq.write_to_dataset(pa.table(TRAIN), name)),
    ],
)
def test_every_format_trains_what_train_would(name, save):
    save(name)
    assert "problem = classes" in assert_trains_as_train(f"-d '{name}'").log
    if name != "t.txt":
        model = lv.train(Path(name), "team", verbose=False)
        np.testing.assert_array_equal(model.decision_function(NEW), EXPECTED)


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("\ufeff" + CSV.replace("\n", "\r\n"), ""),
        (TRAIN.to_csv(index=False, sep=";"), ""),
        (TRAIN.to_csv(index=False, sep=";", decimal=","), ""),
        ("Tickets of May\n\n" + CSV, ""),
        ("Tickets of May,,,\n,,,\n" + CSV, ""),
        ("a,b,c,d\n" + CSV, "--skip_rows 1"),
        (CSV.replace("cards\n", "cards \n\n,,,\n", 5), ""),
    ],
    ids=[
        "bom-crlf",
        "semicolons",
        "decimal-comma",
        "title",
        "padded-title",
        "full-title",
        "empty-rows",
    ],
)
def test_files_from_spreadsheets_give_the_clean_result(content, flags):
    write("t.csv", content)
    assert_trains_as_train(f"-d t.csv {flags}")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CSV + "x,1,2,cards,more\n", "line 302: found 5 cells; expected 4"),
        (
            CSV + "x,1,2,cards\n" * 70_000 + "x,pending,2,cards\n",
            "'amount', row 70300: found 'pending'",
        ),
        ("day,team\n01/02/2024,a\n03/02/2024,b\n", "'day', row 0.*--date_order"),
        ("text,team\n", "no rows"),
        ("price;team\n1.400;a\n1.850;b\n", "'price', row 0.*--decimal_comma"),
    ],
    ids=["long-row", "late-text", "dates", "empty", "thousands"],
)
def test_what_would_be_misread_is_refused_with_its_cause(content, cause):
    write("t.csv", content)
    assert re.search(f"t.csv.*({cause})", refusal("-d t.csv --label team -f m"))
    assert not Path("m").exists()


def test_a_late_fraction_is_not_rounded():
    write("t.csv", "x,y\n" + "1,2\n3,2\n" * 15_000 + "1,2.5\n")
    assert "problem = number" in leveret("-d t.csv --label y").log


def test_predicting_and_evaluating():
    write("t.csv", CSV)
    leveret("-d t.csv --label team -f m")
    NEW.to_parquet("new.parquet")
    NEW.drop(columns="team").to_csv("bare.csv", index=False)
    finished = answers("-t -i m -d new.parquet")
    assert finished.lines == NEW["team"].tolist() and finished.summary["accuracy"] == "1.000000"
    bare = answers("-t -i m -d bare.csv")
    assert bare.lines == finished.lines and "accuracy" not in bare.log
    leveret("-t -i m -d bare.csv -p out.parquet --probabilities")
    found = pq.read_table("out.parquet")
    assert found["prediction"].to_pylist() == finished.lines
    assert found["probabilities"].to_pylist() == lv.load("m").predict_proba(NEW).tolist()
    line = answers("-t -i m -d bare.csv --top_k 2 --probabilities").lines[0]
    assert re.match(rf"{NEW['team'][0]}:(0\.9|1 )", line) and line.count(":") == 2
    leveret("-i m -d new.parquet -f m")
    assert lv.load("m").rows_learned_ == len(TRAIN) + len(NEW)


def test_columns_keep_their_types_in_a_later_file():
    write("t.csv", "code,label\n" + "A1,yes\n007,no\nB,7\n12,no\n" * 20)
    write("new.csv", "code,label\n12,7\n")
    leveret("-d t.csv --label label -f m")
    finished = answers("-t -i m -d new.csv")
    assert (finished.lines, finished.summary["accuracy"]) == (["no"], "0.000000")
    assert lv.load("m").predict("new.csv").tolist() == ["no"]


# What `lv.train` chooses for a table, where a linear model does worse.
MEMBERS = lv.Network(learning_rate=0.35, n_estimators=4)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--label amount", lv.Regressor()),
        ("--label zip", lv.OneAgainstAll(MEMBERS)),
        ("--label zip --l2 0", lv.OneAgainstAll(lv.Linear())),
        ("--label zip --problem number", lv.Regressor()),
        ("--label amount --label zip", lv.CostSensitiveOneAgainstAll()),
        (
            "--label amount --group zip --better lower --shared day",
            lv.CandidateRanker(group="zip", shared=["day"]),
        ),
        ("--label text --problem labels", lv.MultiLabel()),
        ("--label team --nn 8 --passes 2", lv.OneAgainstAll(lv.Network(8), passes=2)),
        (
            "--label team -l 0.1 --exclude zip,amount",
            lv.OneAgainstAll(lv.Linear(learning_rate=0.1), exclude=["zip", "amount"]),
        ),
        (
            "--label team --category zip --weight amount",
            lv.OneAgainstAll(MEMBERS, overrides={"zip": lv.Category()}),
        ),
        (
            "--label team --tree --text text --char_ngram 4",
            lv.LabelTree(overrides={"text": lv.Text(2, 4, idf=True)}),
        ),
    ],
)
def test_flags_choose_the_estimator(flags, expected):
    TRAIN.assign(day=TRAIN["zip"] % 2).sort_values("zip").to_csv("t.csv", index=False)
    leveret(f"-d t.csv {flags} -f m")
    assert repr(lv.load("m")) == repr(expected)
    finished = answers("-t -i m -d t.csv")
    assert len(finished.lines) == len(TRAIN) and "rows" in finished.summary


def test_labels_in_a_cell_are_split_at_commas():
    write("t.csv", "x,tags\n" + 'a,"p, q"\nb,q\nc,\n' * 50)
    leveret("-d t.csv --label tags --problem labels -f m")
    found = answers("-t -i m -d t.csv").lines[:3]
    assert [sorted(line.split(",")) for line in found] == [["p", "q"], ["q"], [""]]


@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet"])
def test_a_large_table_is_streamed_to_the_same_model(name, monkeypatch):
    rows = tickets(70_000)
    rows.to_parquet("t.parquet")
    write("t.csv.gz", gzip.compress(rows.to_csv(index=False).encode(), 1))
    leveret(f"-d {name} --label team -f held")
    monkeypatch.setattr(opening, "HELD_BYTES", 1000)
    leveret(f"-d {name} --label team -f m")
    assert Path("m").read_bytes() == Path("held").read_bytes()
    assert answers(f"-t -i m -d {name}").lines == rows["team"].tolist()
    leveret(f"-d {name} --label amount -f m")
    assert float(leveret(f"-t -i m -d {name}").summary["r2"]) > 0.7


def test_a_failed_run_leaves_the_old_answers():
    write("t.csv", CSV)
    write("out", "old")
    leveret("-d t.csv --label team -f m")
    NEW.drop(columns="team").assign(amount="much").to_parquet("bad.parquet")
    assert "bad.parquet, column 'amount'" in refusal("-t -i m -d bad.parquet -p out")
    assert Path("out").read_text() == "old" and not list(Path().glob(".leveret*"))


def test_misuse_is_explained():
    write("t.csv", CSV)
    assert "give --label" in refusal("-d t.csv")
    assert "--oaa is for VW text" in refusal("-d t.csv --label team --oaa 3", code=2)
    assert "would overwrite the data" in refusal("-d t.csv --label team -p t.csv", code=2)
    assert "Did you mean 'team'" in refusal("-d t.csv --label teams")
    assert "--label" in attempt("--help").lines[0]


def test_vw_text_may_still_have_any_name_and_needs_no_numpy():
    write("lines.csv", "1 | a\n")
    code = "import sys; from leveret._cli import main; "
    code += "sys.exit(main(['lines.csv']) or 'numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_compact():
    text = "".join(f"{1 + n % 3} | w{n % 3} r{n}\n" for n in range(3000))
    leveret("--oaa 3 -f m", text)
    leveret("compact m -f small --max_bytes 12kB")
    assert Path("small").stat().st_size <= 12_000
    assert answers("-t -i small", text).lines == answers("-t -i m", text).lines
    assert "only predicts" in refusal("-i small", text)
    assert "only predicts" in refusal("merge small small -f both")
    assert "the smallest size is" in refusal("compact m -f tiny --max_bytes 10")
    assert "would overwrite" in refusal("compact m -f m", code=2)


@pytest.mark.parametrize("name", ["answers", "answers.parquet"])
def test_answers_that_are_replaced_keep_their_permissions(name):
    write("t.csv", CSV)
    write(name, "old")
    Path(name).chmod(0o640)
    leveret(f"-d t.csv --label team -p {name}")
    assert Path(name).stat().st_size > 3
    assert Path(name).stat().st_mode & 0o777 == 0o640


def test_features_of_the_other_kind_of_input_get_a_warning():
    write("t.csv", CSV)
    leveret("-d t.csv --label team --exclude amount,zip -f m")
    assert "next to none" in leveret("-t -i m --quiet", "| card lost\n").log
    assert "next to none" not in leveret("-t -i m --quiet", "|text card lost\n").log
    leveret("--oaa 2 -f v", "1 | card\n2 | refund\n")
    write("t.csv", "text,team\nlost card,a\n")
    assert "read as VW text, and had no features" in leveret("-t -i v -d t.csv --quiet").log
    write("t.csv", "1 | card\n")
    assert leveret("-t -i v -d t.csv --quiet").log == ""
    assert "skipped 1" in leveret("-t -i m --skip_bad_lines", "|text a:inf\n|text card\n").log
