"""What the command makes of a table's labels, and what it writes for its rows."""

import csv
import gzip
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from command import PROGRAM, answers, leveret, process, refusal, write

import leveret as lv
from leveret._data.sources.files import grid, opening

NAMES = ["Smith, J", "=cmd()", 'a "b"\nc']
PEOPLE = pd.DataFrame({"id": [f"{n:04}" for n in range(30)], "x": [*"abc"] * 10, "y": NAMES * 10})


def rows_of(name, delimiter=","):
    with (gzip.open if name.endswith(".gz") else open)(name, "rt", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


@pytest.fixture
def trained():
    PEOPLE.to_csv("t.csv", index=False)
    leveret("-d t.csv --label y --id_column id -f m")
    return lv.load("m")


@pytest.mark.parametrize(("name", "delimiter"), [("o.csv", ","), ("o.tsv.gz", "\t")])
def test_csv_has_a_header_identifiers_and_no_formula(trained, name, delimiter):
    assert trained.columns_["id"] is None
    leveret(f"-t -i m -d t.csv --id_column id --probabilities -p {name}")
    found = pd.DataFrame(rows_of(name, delimiter))
    assert found["id"].tolist() == PEOPLE["id"].tolist()
    assert found["prediction"].tolist() == ["Smith, J", "'=cmd()", NAMES[2]] * 10
    chances = found[[f"probability_{name}" for name in trained.classes_]].astype(float)
    np.testing.assert_allclose(chances, trained.predict_proba(PEOPLE), rtol=1e-6)


def test_identifiers_go_into_every_format(trained):
    assert answers("-t -i m -d t.csv --id_column id").lines[0] == "Smith, J\t0000"
    leveret("-t -i m -d t.csv --id_column id,y -p o.parquet")
    found = pq.read_table("o.parquet").to_pydict()
    assert found == {"id": PEOPLE["id"].tolist(), "y": NAMES * 10, "prediction": NAMES * 10}
    leveret("-t -i m -d t.csv --top_k 2 --probabilities -p o.csv")
    assert [*rows_of("o.csv")[0]][1:] == ["label_1", "probability_1", "label_2", "probability_2"]
    assert "column 'key'" in refusal("-t -i m -d t.csv --id_column key -p o.csv")


def test_a_negative_number_is_no_formula():
    write("t.csv", "x,y\n" + "a,-1.5\nb,-2.5\n" * 20)
    leveret("-d t.csv --label y --problem classes -p o.csv")
    assert rows_of("o.csv")[:2] == [{"prediction": "-1.5"}, {"prediction": "-2.5"}]


def test_a_row_is_answered_before_it_is_learned():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": [f"w{n} v{n}" for n in range(260)], "y": random.choice([*"ab"], 260)})
    rows[:60].to_csv("old.csv", index=False)
    rows[60:].to_csv("new.csv", index=False)
    leveret("-d old.csv --label y -f old")
    finished, model, expected = answers("-i old -d new.csv -f answered"), lv.load("old"), []
    for row in rows[60:].to_dict("records"):
        expected += model.predict(row).tolist()
        model.partial_fit(row, "y")
    assert finished.lines == expected and (rows["y"][60:] == expected).mean() < 0.65
    quiet = leveret("-i old -d new.csv -f unanswered")
    assert Path("answered").read_bytes() == Path("unanswered").read_bytes()
    assert quiet.log == finished.log and "learned 200 rows" in quiet.log
    assert (
        "held-out" not in quiet.log
        and 0.65 < float(quiet.summary["log loss before learning each"]) < 0.8
    )


@pytest.mark.parametrize("is_large", [False, True])
def test_a_ranker_gives_places_and_scores(is_large, monkeypatch):
    if is_large:
        monkeypatch.setattr(opening, "HELD_BYTES", 100)
        monkeypatch.setattr(grid, "_BLOCK_BYTES", 100)
    write("t.csv", "g,x,c\n" + "".join(f"{g},b,1\n{g},a,0\n{g},c,2\n" for g in range(40)))
    leveret("-d t.csv --label c --group g --better higher -f m")
    assert answers("-t -i m -d t.csv").lines[:3] == ["false", "false", "true"]
    leveret("-d t.csv --label c --group g --better lower -f m")
    leveret("-t -i m -d t.csv --id_column g -p o.csv")
    found, scores = pd.read_csv("o.csv"), lv.load("m").decision_function("t.csv")
    assert found["rank"].tolist() == [2, 1, 3] * 40 and found["g"].is_monotonic_increasing
    np.testing.assert_allclose(found["score"], scores, rtol=1e-6)
    assert answers("-t -i m -d t.csv").lines[:3] == ["false", "true", "false"]
    assert list(map(float, answers("-t -i m -d t.csv --scores").lines)) == pytest.approx(scores)
    assert answers("-i m -d t.csv").lines == ["false", "true", "false"] * 40


SETS = pd.DataFrame({"x": [*"pqr"] * 20, "tags": [["a", "b"], ["b"], ["a"]] * 20})


@pytest.mark.parametrize(
    ("save", "flags"),
    [
        (SETS.to_parquet, "--label tags"),
        (lambda name: SETS.to_csv(name, index=False), "--label tags"),
        (
            lambda name: SETS.assign(tags=SETS["tags"].str.join("|")).to_csv(name, index=False),
            "--label tags",
        ),
        (lambda name: write(name, "x,a,b\n" + "p,1,1\nq,0,1\nr,1,0\n" * 20), "--label a,b"),
        (
            lambda name: write(name, "__label__a __label__b p\n__label__b q\n__label__a r\n" * 20),
            "",
        ),
    ],
    ids=["lists", "python", "bars", "columns", "fasttext"],
)
def test_sets_of_labels_however_they_are_written(save, flags):
    save("rows")
    assert "problem = labels" in leveret(f"-d rows {flags} -f m").log
    finished = answers("-t -i m -d rows")
    assert [sorted(line.split(",")) for line in finished.lines] == SETS["tags"].tolist()
    assert finished.summary["micro f1"] == "1.000000"


@pytest.mark.parametrize(
    ("lines", "problem", "expected"),
    [
        ("__label__oak acorn\n__label__elm leaf\n" * 9, "classes", ["oak", "elm"]),
        ("+1 1:0.5\n-1 2:1\n" * 9, "classes", ["1", "-1"]),
        ("0,2 1:0.5\n1 2:1\n" * 9, "labels", ["0,2", "1"]),
        (
            "".join(f"0 qid:{q} 1:1\n2 qid:{q} 2:1\n" for q in range(9)),
            "ranking",
            ["false", "true"],
        ),
    ],
    ids=["fasttext", "svmlight", "sets", "ranking"],
)
def test_formats_with_their_own_labels_need_no_flag(lines, problem, expected):
    write("train.txt", lines)
    assert f"problem = {problem}" in leveret("-d train.txt -f m").log
    assert answers("-t -i m -d train.txt").lines == expected * 9


def test_a_model_of_tables_reads_tables_under_any_name_and_on_a_pipe(trained):
    expected = answers("-t -i m -d t.csv").output
    for delimiter in ",|":
        write("t.data", text := PEOPLE.to_csv(index=False, sep=delimiter))
        assert answers("-t -i m -d t.data").output == expected
        assert process("-t -i m -p /dev/stdout", input=text).stdout == expected
    with open("t.data") as file:
        assert process("-t -i m -p /dev/stdout", stdin=file).stdout == expected
    assert process("--label y --id_column id -f piped", input=text).returncode == 0
    assert Path("piped").read_bytes() == Path("m").read_bytes()


def test_it_still_answers_vw_text_on_a_pipe_that_stays_open():
    write("t.csv", "x,y\n" + "a,1\nb,2\n" * 9)
    leveret("-d t.csv --label y -f m")
    words = [*PROGRAM, "-t", "-i", "m", "--quiet", "-p", "/dev/stdout"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        for line, answer in (("|x b", "2\n"), ("|x a", "1\n")):
            print(line, file=run.stdin, flush=True)
            assert run.stdout.readline() == answer
    assert run.returncode == 0


def test_flags_settle_what_a_file_cannot_tell():
    write("t.csv", "01/02/2024;1.400;a\n03/04/2024;1.850;b\n")
    leveret("-d t.csv --no_header --label 2 --date_order mdy --decimal_comma -f m")
    columns = lv.load("m").columns_
    assert (columns["0"].order, columns["1"].decimal) == ("mdy", ",")
    assert answers("-t -i m -d t.csv --no_header").lines == ["a", "b"]
