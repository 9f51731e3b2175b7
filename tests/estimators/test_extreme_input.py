"""Finite input gives finite scores and a model that loads; input too large for memory, an error."""

import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import leveret as lv


@pytest.mark.parametrize("learner", [lv.Linear(), lv.Linear(l2=1e-4), lv.Costing(n_estimators=2)])
@pytest.mark.parametrize("kind", [lv.OneAgainstAll, lv.BinaryClassifier])
def test_a_sum_that_overflows_keeps_its_sign(kind, learner):
    plain = sparse.csr_matrix([[1e-3, 0], [0, 1e-3]] * 20)
    model = kind(learner, passes=10).fit(plain, ["a", "b"] * 20)
    rows = [[3e38, 1e38], [1e38, 3e38]]
    assert model.predict(rows).tolist() == ["a", "b"]
    assert not np.isnan(model.decision_function(rows)).any()
    assert model.predict_proba(rows).argmax(axis=1).tolist() == [0, 1]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("weight", [1, 3e38])
@pytest.mark.parametrize(
    "learner", [lv.Linear("quantile"), lv.Linear(), lv.Linear(l1=1e30, l2=1e30)]
)
def test_whatever_saves_also_loads(learner, weight, tmp_path):
    X, y = [[-1.0], [0.0], [-3.4e38]], [1, 3.4e38, -3.4e38]
    model = lv.Regressor(learner).partial_fit(X, y, [weight] * 3)
    model.save(tmp_path / "m")
    assert lv.load(tmp_path / "m").predict(X).tolist() == model.predict(X).tolist()


_WITH_LITTLE_MEMORY = """
import json, resource, sys, numpy as np, pyarrow as pa, leveret as lv
model = lv.OneAgainstAll(threads=1).fit(["a b", "c"], [0, 1])
open("line", "w").write("1 |text " + "a " * (22 << 20))
inputs = [pa.table({"text": [text]}) for text in ("a " * (22 << 20), "é " * (15 << 20))]
inputs.append(lv.read_vw("line"))
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + (150 << 20),) * 2)
errors = []
for X in inputs:
    try:
        model.predict(X)
    except (MemoryError, lv.DataError) as error:
        errors.append(type(error).__name__)
print(json.dumps([errors, model.predict(["c"]).tolist()]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_cell_or_line_too_large_for_memory_is_an_error(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", _WITH_LITTLE_MEMORY], cwd=tmp_path)
    assert json.loads(printed) == [["MemoryError"] * 3, [1]]
