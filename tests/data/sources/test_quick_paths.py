"""Short cuts taken for speed give what the general way gives."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import leveret as lv

WORDS = st.none() | st.text("aB7 _-é", max_size=18)
NUMBERS = st.none() | st.integers(-3, 300) | st.just(10**12)


@given(st.lists(st.tuples(WORDS, WORDS, NUMBERS, st.booleans()), min_size=2, max_size=40))
@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), "dictionary"])
def test_columns_encoded_together_equal_cells_encoded_with_their_names(kind, rows):
    words, codes, numbers, labels = zip(
        *rows, ("w", "c", 1, True), ("v", "c", 2, False), strict=True
    )

    def strings(cells):
        return (
            pa.array(cells).dictionary_encode() if kind == "dictionary" else pa.array(cells, kind)
        )

    table = pa.table({"w": strings(words), "c": strings(codes), "n": numbers, "k": numbers})
    features = {"w": None, "c": lv.Category(), "n": lv.Number(), "k": lv.Category()}
    quick, general = (
        lv.BinaryClassifier(lv.Linear(), features=features, keep_names=names)
        .partial_fit(table, np.array(labels))
        .decision_function(table)
        for names in (False, True)
    )
    assert quick.tolist() == general.tolist()


def test_late_classes_learn_what_early_ones_do():
    """Banks after the first few make their cells on first update."""
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 200, 3000)
    table = {"text": [f"w{label % 70} v{label % 31} u{rng.integers(500)}" for label in labels]}
    forward, backward = (
        lv.OneAgainstAll(classes=range(200)).partial_fit(table, y).decision_function(table)
        for y in (labels, 199 - labels)
    )
    assert forward.tolist() == backward[:, ::-1].tolist()


@pytest.mark.filterwarnings("ignore:.*sorted")
def test_a_large_table_sorted_by_label_is_mixed_by_fit():
    labels = np.repeat(np.arange(20), 15_000)
    noise = np.random.default_rng(0).integers(0, 50, (3, len(labels)))
    table = {"code": labels, **{f"noise{at}": column for at, column in enumerate(noise)}}
    model = lv.OneAgainstAll(features=dict.fromkeys(table, lv.Category()), passes=1)
    assert model.fit(table, labels).score(table, labels) == 1
    assert model.rows_learned_ == len(labels)


def click_log(rows=3000):
    random = np.random.default_rng(0)
    codes = random.integers(0, 400, (3, rows))
    columns = {f"f{at}": [f"v{code:x}" * (1 + at) for code in own] for at, own in enumerate(codes)}
    return columns | {
        "clicked": (codes[0] % 2 == 0).tolist(),
        "weight": (1.0 + codes[1] % 3).tolist(),
    }


@pytest.mark.filterwarnings("ignore:skipped")
@pytest.mark.parametrize("method", ["partial_fit", "fit"])
@pytest.mark.parametrize("spoiled", [{}, {"clicked": None}, {"weight": -1.0}, {"f1": None}])
def test_a_log_read_all_at_once_equals_one_read_row_by_row(method, spoiled):
    log = click_log()
    for name, cell in spoiled.items():
        log[name][1700] = cell

    def scores(names):
        model = lv.BinaryClassifier(keep_names=names, on_error="skip", exclude=["weight"])
        getattr(model, method)(pa.table(log), "clicked", sample_weight="weight")
        assert model.rows_skipped_ == len(spoiled.keys() - {"f1"})
        return model.decision_function(pa.table(log)).tolist()

    assert scores(names=False) == scores(names=True)
