"""`Ranker`, and how it differs from `CandidateRanker`."""

import pickle

import numpy as np
import pyarrow as pa
import pytest
from estimator_support import cut, state
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference.measures import cost_measures, relevance_measures
from sklearn.metrics import ndcg_score

import leveret as lv


def searches(queries, seed=0):
    random, rows = np.random.default_rng(seed), 12 * queries
    match, age = random.normal(size=(2, rows))
    grade = np.digitize(match - abs(age) + random.normal(size=rows) / 2, [0.3, 1])
    return pa.table({"query": np.arange(rows) // 12, "match": match, "age": age, "grade": grade})


TRAIN, TEST = searches(300), searches(200, seed=1)
RANKER = lv.Ranker(group="query").fit(TRAIN, "grade")


@pytest.mark.parametrize("method", ["regression", "classifier", "pairs"])
@pytest.mark.parametrize("learner", [None, lv.Network(16)])
def test_relevant_rows_come_first(method, learner):
    ranker = lv.Ranker(learner, group="query", method=method).fit(TRAIN, "grade")
    assert ranker.score(TEST, "grade") > 0.85


def test_the_ndcg_is_scikit_learns():
    result, grades = RANKER.evaluate(TEST, "grade"), TEST["grade"].to_numpy().reshape(-1, 12)
    kept, scores = grades.any(1), RANKER.predict(TEST).reshape(-1, 12)
    for k, found in (*result.ndcg_at_k.items(), (None, result.ndcg)):
        assert found == pytest.approx(ndcg_score(2 ** grades[kept] - 1, scores[kept], k=k))
    assert (result.rows, result.groups_left_out) == (kept.sum(), (~kept).sum())
    assert result.groups_left_out > 0


candidates = st.tuples(st.sampled_from("abc"), st.sampled_from([0.0, 1.0, 2.5]))
groups = st.lists(st.lists(candidates, min_size=1, max_size=5), min_size=1, max_size=4)
KINDS = {"g": [0] * 3, "kind": [*"abc"]}, [0, 1, 2]
BY_KIND = {kind: kind(group="g").fit(*KINDS) for kind in (lv.Ranker, lv.CandidateRanker)}


def measured(kind, groups):
    """The evaluation, and each group's scores and labels."""
    rows = [{"g": at, "kind": name, "y": y} for at, own in enumerate(groups) for name, y in own]
    scores = iter(BY_KIND[kind].decision_function(rows))
    each = [([next(scores) for _ in own], [y for _, y in own]) for own in groups]
    return BY_KIND[kind].evaluate(rows, "y"), each


@given(groups)
def test_measures_of_costs_are_the_twins(groups):
    result, each = measured(lv.CandidateRanker, groups)
    expected = np.mean([cost_measures(*own) for own in each], axis=0)
    assert_allclose([result.mean_cost, result.random_cost, result.mrr], expected)


@given(groups)
def test_measures_of_relevance_are_the_twins(groups):
    assume(any(y for own in groups for _, y in own))
    result, each = measured(lv.Ranker, groups)
    expected = np.mean([relevance_measures(*own, 3) for own in each if any(own[1])], axis=0)
    assert_allclose([result.ndcg_at_k[3], result.mrr, result.mean_average_precision], expected)


def test_huge_grades_do_not_overflow():
    result = BY_KIND[lv.Ranker].evaluate(KINDS[0], [0, 5000, 1])
    assert result.ndcg == pytest.approx(1 / np.log2(3))


def test_scores_need_no_groups_and_ranks_follow_them():
    scores, order = RANKER.predict(TEST), np.random.default_rng(0).permutation(len(TEST))
    assert_array_equal(RANKER.predict(TEST.drop_columns("query").take(order)), scores[order])
    expected = (-scores.reshape(-1, 12)).argsort(1, kind="stable").argsort(1) + 1
    assert_array_equal(RANKER.rank(TEST), expected.ravel())


def test_it_stays_a_ranker_in_a_file_a_pickle_and_a_stream(tmp_path):
    RANKER.save(tmp_path / "model")
    for revived in (lv.load(tmp_path / "model"), pickle.loads(pickle.dumps(RANKER))):
        assert (repr(revived), state(revived)) == ("Ranker(group='query')", state(RANKER))
    streamed = lv.Ranker(group="query").fit(iter(cut(TRAIN, [5, 1000])), "grade")
    assert state(streamed) == state(RANKER)
    assert RANKER.loss_name_ == "grade below the best"
    assert 0 < RANKER.progressive_loss_ < 0.6


def test_clicks_in_place_of_costs_get_a_warning_and_no_praise():
    rows, clicks = TRAIN.drop_columns("grade"), TRAIN["grade"].to_numpy() > 0
    with pytest.warns(UserWarning, match="use Ranker"):
        backwards = lv.CandidateRanker(group="query").fit(rows, clicks)
    shown = repr(backwards.evaluate(rows, clicks))
    assert shown.split(", ")[2:] == ["mean_cost=0.0", f"random_cost={clicks.mean():.4g})"]


def test_what_is_no_relevance_is_refused(tmp_path):
    with pytest.raises(lv.DataError, match=r"row 0: found -1 .* 0 or more"):
        lv.Ranker(group="g").fit(KINDS[0], [0, -1, 2])
    with pytest.raises(lv.DataError, match="0 or more"):
        BY_KIND[lv.Ranker].evaluate(KINDS[0], [0, -1, 2])
    with pytest.raises(lv.DataError, match="no group with a relevant row"):
        BY_KIND[lv.Ranker].evaluate(KINDS[0], [0, 0, 0])
    (path := tmp_path / "blocks.vw").write_text("1:0 | a\n2:1 | b\n")
    with pytest.raises(ValueError, match="use CandidateRanker"):
        lv.Ranker().fit(lv.read_vw(path))


def test_train_gives_a_ranker_for_groups():
    model = lv.train(TRAIN, "grade", group="query", verbose=False)
    assert (type(model), type(model.learner)) == (lv.Ranker, lv.Network)
    assert model.score(TEST, "grade") > 0.9
    streamed = lv.train(iter(cut(TRAIN, [7, 100])), "grade", group="query", verbose=False)
    assert state(streamed) == state(model)
    with pytest.raises(ValueError, match='group is for problem="ranking"'):
        lv.train(TRAIN, "grade", group="query", problem="classes")


@pytest.mark.parametrize("learner", [None, lv.Network(32)])
def test_numbered_items_are_matched_with_what_a_group_shares(learner):
    random = np.random.default_rng(0)
    user, item = random.integers(5, size=1500).repeat(6), random.integers(40, size=9000)
    rows = pa.table({"visit": np.arange(9000) // 6, "user": user.astype(str), "item": item})
    liked = random.random((5, 40)) < 0.15 + 0.5 * (random.random(40) < 0.3)
    ranker = lv.Ranker(learner, group="visit", shared=["user"], overrides={"user": lv.Category()})
    assert ranker.fit(rows, liked[user, item]).score(rows, liked[user, item]) > 0.97
