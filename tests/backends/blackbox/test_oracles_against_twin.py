"""Each reduction over a black box gives what the plain Python twin gives."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import assume, given
from hypothesis import strategies as st
from reference import oracle_reductions as twin
from toy_learners import THRESHOLD, CellMeans, CellVotes, WeighingSpy, blobs

import leveret as lv

CELLS = [[0.0], [1.0], [2.0]]
CLASSES = [0, 1, 2, 3]
WEIGHTS = st.sampled_from([0.5, 1.0, 2.0, 4.0])
MEMBERS = st.sampled_from([None, 1, 3])
SEEDS = st.integers(0, 2**40)
COSTS = st.dictionaries(st.sampled_from(CLASSES), st.integers(-3, 9).map(float), min_size=1)


def rows_of(labels):
    return st.lists(st.tuples(st.sampled_from(CELLS), labels, WEIGHTS), min_size=4, max_size=30)


def cell_mean(X, problem, features):
    own = [(target, weight) for row, target, weight in problem if X[row] == features]
    return sum(t * w for t, w in own) / sum(w for _, w in own) if own else 0.0


def twin_votes(X, problems, classes, members, ceiling, seed):
    def train(problem):
        return lambda features: float(cell_mean(X, problem, features) > THRESHOLD)

    voters = [
        (key, twin.solve(twin.sampled(problem, ceiling, seed, at) if members else problem, train))
        for key, problem in problems.items()
        for at in range(members or 1)
    ]
    return np.array([twin.count_votes(voters, classes, features) for features in CELLS])


def voter(members):
    return lv.Costing(CellVotes(), members) if members else CellVotes()


def cost_array(costs):
    return np.array([[own.get(name, np.nan) for name in CLASSES] for own in costs])


def assert_winners(model, votes):
    chosen = np.searchsorted(model.classes_, model.predict(CELLS))
    assert (votes[np.arange(len(CELLS)), chosen] == votes.max(axis=1)).all()


@pytest.mark.parametrize("kind", [lv.OneAgainstAll, lv.WeightedOneAgainstAll])
@given(rows=rows_of(st.sampled_from("abcde")), members=MEMBERS, seed=SEEDS)
def test_one_against_all(kind, rows, members, seed):
    X, y, weights = map(list, zip(*rows, strict=True))
    classes = sorted(set(y))
    assume(len(classes) > 2)
    factor = twin.positive_factor(len(classes)) if kind is lv.WeightedOneAgainstAll else 1
    problems = twin.one_against_all(y, weights, factor)
    votes = twin_votes(X, problems, classes, members, max(weights) * factor, seed)
    model = kind(voter(members), random_state=seed).fit(X, y, weights)
    assert model.decision_function(CELLS) == pytest.approx(votes / (members or 1) - 0.5)
    assert_winners(model, votes)
    first = [
        next((c for c, v in zip(classes, row, strict=True) if v > (members or 1) / 2), classes[0])
        for row in votes
    ]
    assert model.set_params(decision="first").predict(CELLS).tolist() == first


@given(rows=rows_of(st.booleans()), members=MEMBERS, seed=SEEDS)
def test_binary_with_class_weights(rows, members, seed):
    X, y, weights = map(list, zip(*rows, strict=True))
    assume(len(set(y)) == 2)
    model = lv.BinaryClassifier(voter(members), class_weight={True: 2}, random_state=seed)
    model.fit(X, y, weights)
    weights = [weight * (1 + label) for weight, label in zip(weights, y, strict=True)]
    votes = twin_votes(X, twin.binary(y, weights), [False, True], members, max(weights), seed)
    assert model.decision_function(CELLS) == pytest.approx(votes[:, 1] / (members or 1) - 0.5)
    assert_winners(model, votes)


@given(rows=rows_of(COSTS), members=MEMBERS, seed=SEEDS)
def test_weighted_all_pairs(rows, members, seed):
    X, costs, weights = map(list, zip(*rows, strict=True))
    assume(set().union(*costs) == set(CLASSES))
    problems = twin.all_pairs(costs, weights, CLASSES, 1)
    ceiling = max((w for problem in problems.values() for _, _, w in problem), default=0) or 1
    votes = twin_votes(X, problems, CLASSES, members, ceiling, seed)
    model = lv.WeightedAllPairs(voter(members), random_state=seed)
    model.fit(X, cost_array(costs), weights)
    assert model.decision_function(CELLS) == pytest.approx(votes / (3 * (members or 1)) - 0.5)
    assert_winners(model, votes)


@pytest.mark.parametrize("cost_scale", ["auto", 1, 8])
def test_pairs_are_weighed_in_the_unit_of_cost(calls, cost_scale):
    table = np.random.default_rng(0).integers(0, 50, (40, 4)).astype(float)
    costs = [dict(enumerate(row)) for row in table]
    lv.WeightedAllPairs(WeighingSpy(), cost_scale=cost_scale, threads=1).fit(table, table)
    unit = twin.mean_spread(costs) if cost_scale == "auto" else cost_scale
    problems = twin.all_pairs(costs, [1] * 40, CLASSES, unit)
    for call, problem in zip(calls, problems.values(), strict=True):
        expected = np.array([example[1:] for example in problem if example[2]])
        assert np.column_stack([call["y"], call["weights"]]) == pytest.approx(expected)


@given(rows=rows_of(COSTS))
def test_cost_regression(rows):
    X, costs, weights = map(list, zip(*rows, strict=True))
    assume(set().union(*costs) == set(CLASSES))
    problems = twin.cost_regressions(costs, weights, CLASSES).values()
    expected = np.array([[cell_mean(X, problem, cell) for problem in problems] for cell in CELLS])
    model = lv.CostSensitiveOneAgainstAll(CellMeans()).fit(X, cost_array(costs), weights)
    assert model.predict_costs(CELLS) == pytest.approx(expected)
    assert_winners(model, -expected.round(9))


@given(rows=rows_of(st.integers(-50, 50).map(float)))
def test_regression(rows):
    X, y, weights = map(list, zip(*rows, strict=True))
    problem = list(zip(range(len(y)), y, weights, strict=True))
    predicted = lv.Regressor(CellMeans()).fit(X, y, weights).predict(CELLS)
    assert predicted == pytest.approx([cell_mean(X, problem, cell) for cell in CELLS])


@pytest.mark.parametrize("max_weight", [None, 20])
def test_costing_keeps_each_row_with_probability_weight_over_ceiling(calls, max_weight):
    weights = np.tile([1.0, 4.0, 10.0], 4000)
    learner = lv.Costing(WeighingSpy(), 3, max_weight=max_weight)
    X = np.column_stack([weights, np.arange(len(weights))])
    lv.BinaryClassifier(learner).fit(X, np.arange(len(weights)) % 2, weights)
    assert len({call["X"].tobytes() for call in calls}) == 3
    for call in calls:
        kept = [(call["X"][:, 0] == weight).sum() / 4000 for weight in (1, 4, 10)]
        assert kept == pytest.approx(np.array([1, 4, 10]) / (max_weight or 10), abs=0.03)
        assert (np.diff(call["X"][:, 1]) > 0).all()
        assert call["weights"] is None


def test_costing_keeps_the_rows_that_the_core_keeps(calls):
    _, y = blobs(60, classes=2)
    X, weights = np.eye(60), np.tile([1.0, 2.0, 5.0], 20)
    lv.BinaryClassifier(lv.Costing(WeighingSpy(), 1), random_state=5).fit(X, y, weights)
    core = lv.BinaryClassifier(lv.Costing(lv.Linear(), 1), random_state=5)
    core.partial_fit(scipy.sparse.csr_array(X), y, weights, classes=[0, 1])
    has_own_weight = core.decision_function(X) != core.decision_function(np.zeros((1, 60)))
    assert has_own_weight.tolist() == calls[0]["X"].any(axis=0).tolist()
