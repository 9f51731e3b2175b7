"""Text and codes that differ get different features, and equal ones the same."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference.columns import tokenise

import leveret as lv

SPECS = pytest.mark.parametrize("spec", [None, lv.Text(), lv.Text(2, 3)], ids=repr)
PADDING = " and more words than make a short cell"


def learned(cells, spec, **keywords):
    model = lv.OneAgainstAll(features={"x": spec}, **keywords)
    return model.fit({"x": cells * 30}, [*range(len(cells))] * 30)


@pytest.mark.parametrize("spec", [None, lv.Text(), lv.Category()], ids=repr)
@pytest.mark.parametrize(("trained", "asked"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_canonically_equal_text_is_equal(spec, trained, asked):
    cells = ["café", "thé", "한국", "がくせい", "Việt Nam"]
    forms = {
        form: [unicodedata.normalize(form, cell) for cell in cells] for form in (trained, asked)
    }
    model = learned(forms[trained], spec)
    scores = [model.decision_function({"x": cells}).tolist() for cells in forms.values()]
    assert scores[0] == scores[1]
    assert model.predict({"x": forms[asked]}).tolist() == list(range(len(cells)))


@SPECS
@pytest.mark.parametrize(
    ("trained", "asked"),
    [
        (["ฉันทำบัตรหายเมื่อวาน", "ขอคืนเงินค่าธรรมเนียม"], ["บัตรหายแล้ว", "อยากคืนเงิน"]),
        (["カードをなくしました", "パスワードをなくしました"], ["カード", "パスワード"]),
        (["我的卡丢了", "请给我退款"], ["卡丢", "退款"]),
        (["ខ្ញុំបាត់កាត", "សូមសងប្រាក់វិញ"], ["បាត់កាត", "សងប្រាក់"]),
        (["ok 👍", "ok 😡", "ok ❤️"], ["fine👍", "😡😡", "❤"]),
        (["I use C", "I use C++", "I use C#"], ["i use c", "c++,", "(C#)"]),
        (["ok :)", "ok :(", "ok $", "ok %"], [":)", ":(", "$9", "9%"]),
    ],
)
def test_scripts_without_spaces_and_symbols_are_learned(spec, trained, asked):
    model = learned([cell + PADDING for cell in trained], spec)
    assert model.predict({"x": [cell + PADDING for cell in asked]}).tolist() == list(
        range(len(asked))
    )


@pytest.mark.parametrize(
    ("cells", "spec", "bits"),
    [
        ([1 << 22, 2 << 22, 0], lv.Category(), None),
        ([1 << 12, 2 << 12, 0], lv.Category(), 12),
        ([1, (1 << 32) + 1, (1 << 40) + 1], lv.Category(), None),
        (["007", "7", "07"], lv.Category(), None),
        (["4194304", "8388608", "0"], None, None),
        ([{"4194304": 1.0}, {"8388608": 1.0}], None, None),
    ],
)
def test_large_or_padded_numbers_are_different_names(cells, spec, bits):
    model = learned(cells, spec, bits=bits)
    assert model.predict({"x": cells}).tolist() == list(range(len(cells)))


def test_columns_named_by_numbers_do_not_share_their_values():
    table = {"0": [1, None], "1": [None, 0]}
    model = lv.OneAgainstAll(features=dict.fromkeys(table, lv.Category())).fit(table, [0, 1])
    assert model.predict(table).tolist() == [0, 1]


@given(st.text("aC9_ +#$:;-()é\u0301Σกี่น東をカ👍\U0001f3fd\ufe0f,", max_size=12))
def test_words_and_signs_equal_the_twins(cell):
    model = lv.Regressor(features={"x": lv.Text(3)}).partial_fit({"x": ["a"]}, [1.0])
    found = [
        name[2:]
        for name in model.explain({"x": [cell]})["feature"].to_pylist()
        if name != "Constant"
    ]
    words, _, signs = tokenise(cell)
    grams = ["^".join(words[at : at + n]) for n in (1, 2, 3) for at in range(len(words) - n + 1)]
    assert sorted(found) == sorted(grams + signs)
