"""`fit` judges its model on rows that it has not met, and its probabilities are true."""

import numpy as np
import pandas as pd
import pytest

import leveret as lv


def noisy(rows, seed):
    """Few rows for so many columns, so that a model can learn them by heart."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 10))).add_prefix("x")
    for name in "abcd":
        X[name] = pd.Categorical(random.integers(150, size=rows).astype(str))
    return X.assign(y=random.random(rows) < 1 / (1 + np.exp(-X.x0 - 0.7 * X.x1)))


def words(rows, seed, chance, vocabulary=3000):
    """Texts of 20 words, whose label has a `chance` that depends on the word "w0"."""
    random = np.random.default_rng(seed)
    drawn = (vocabulary ** random.random((rows, 20))).astype(int) - 1
    texts = [" ".join(f"w{word}" for word in row) for row in drawn]
    return pd.DataFrame({"text": texts, "y": random.random(rows) < chance((drawn == 9).any(1))})


def loss(model, test):
    return model.evaluate(test, "y").log_loss


@pytest.mark.parametrize("learner", [None, lv.Network()])
def test_copies_of_rows_do_not_fool_the_trial(learner):
    rows, test = noisy(600, 0), noisy(5000, 1)
    once = loss(lv.BinaryClassifier(learner).fit(rows, "y"), test)
    model = lv.BinaryClassifier(learner).fit(pd.concat([rows] * 5, ignore_index=True), "y")
    assert loss(model, test) < once + 0.03 < 0.68
    chosen = next(each for each in model.history_ if each["chosen"])
    assert chosen["validation_loss"] == pytest.approx(loss(model, test), abs=0.07)


@pytest.mark.parametrize("learner", [None, lv.Network()])
def test_nearly_equal_rows_do_not_either(learner):
    rows = pd.concat([noisy(600, 0)] * 3, ignore_index=True)
    numbers = [f"x{at}" for at in range(10)]
    rows[numbers] += np.random.default_rng(2).normal(0, 0.01, (len(rows), 10))
    assert loss(lv.BinaryClassifier(learner).fit(rows, "y"), noisy(5000, 1)) < 0.65


@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_large_table_many_times_over_is_learned_as_once(is_sorted):
    rows, test = (words(6000, seed, lambda has: 0.2 + 0.6 * has) for seed in (0, 1))
    once = lv.OneAgainstAll().fit(rows, "y")
    copies = pd.concat([rows] * 45, ignore_index=True)
    often = lv.OneAgainstAll().fit(
        copies.sort_values("y", kind="stable") if is_sorted else copies, "y"
    )
    assert loss(often, test) < 1.02 * loss(once, test)
    assert often.rows_learned_ == 45 * len(rows)


@pytest.mark.parametrize("kind", [lv.BinaryClassifier, lv.OneAgainstAll])
def test_a_rare_class_of_texts_gets_its_true_rates(kind):
    test, *tables = (
        words(5000 if seed else 50_000, seed, lambda has: 0.008 + 0.03 * has) for seed in range(5)
    )
    given, real, losses, rate = [], [], [], test.y.mean()
    for rows in tables:
        model = kind().fit(rows, "y")
        chances = model.predict_proba(test)[:, 1]
        top = chances >= np.quantile(chances, 0.99)
        given.append(chances[top].mean())
        real.append(test.y[top].mean())
        losses.append(loss(model, test))
    assert np.mean(given) == pytest.approx(np.mean(real), abs=0.015)
    assert np.mean(losses) < -1.01 * (rate * np.log(rate) + (1 - rate) * np.log1p(-rate))


@pytest.mark.parametrize("text", ["", "never seen"])
def test_a_text_that_says_nothing_gets_the_shares_of_the_classes(text):
    random = np.random.default_rng(0)
    labels = random.choice(list("abc"), 3000, p=[1 / 3, 1 / 2, 1 / 6])
    texts = [f"{each}{random.integers(9)} {each}{random.integers(9)} and so on" for each in labels]
    model = lv.OneAgainstAll().fit(pd.DataFrame({"text": texts}), labels)
    row = pd.DataFrame({"text": [text]})
    np.testing.assert_allclose(model.predict_proba(row), [[1 / 3, 1 / 2, 1 / 6]], atol=0.03)
    assert model.predict(row) == "b"


@pytest.mark.parametrize("learner", [None, lv.Network()])
@pytest.mark.parametrize("columns", [["product"], ["code"], ["product", "amount", "shop"]])
def test_a_category_that_settles_the_label_is_memorised(columns, learner):
    random = np.random.default_rng(0)
    code = random.integers(500, size=12_000)
    rows = pd.DataFrame({"code": code, "product": [f"p{each}" for each in code]}).assign(
        amount=random.normal(size=len(code)),
        shop=random.choice([*"abcdefgh"], len(code)),
        y=random.choice(4, 500, p=[0.55, 0.2, 0.15, 0.1])[code],
    )
    model = lv.OneAgainstAll(learner, features=columns).fit(rows[:10_000], "y")
    assert model.score(rows[10_000:], "y") > 0.99
    assert loss(model, rows[10_000:]) < 0.1
