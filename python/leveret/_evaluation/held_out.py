"""The validation loss, by which `fit` compares passes and fits a temperature."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TypeAlias, cast

import numpy as np

from leveret._backends.base import Backend, Run, Scored
from leveret._backends.factory import native
from leveret._data.arrays import Floats, Integers
from leveret._data.dataset import Dataset
from leveret._data.labels.scanned import label_numbers, label_rows, numbering
from leveret._evaluation.groups import RelevanceTally
from leveret._evaluation.tallies import LEAST_PROBABILITY
from leveret._spec.planning import class_factors
from leveret._types import ClassName

# Scores are scaled only if that lowers the loss by this share.
_LEAST_GAIN_OF_SCALING = 0.005
_SHARE_TAME = 0.99
# The factors to try. A grid, so that rounding errors in the loss cannot change the model.
SHRINKING = tuple(tenths / 10 for tenths in range(1, 11))
INVERSE_TEMPERATURES = (*SHRINKING, 1.1, 1.25, 1.4, 1.6, 1.8, 2.0)

Priors: TypeAlias = Mapping[ClassName, float]  # each class's share of the training rows
Validated: TypeAlias = list[tuple[Backend, Dataset]]  # models, each with its validation rows


def priors_in_order(backend: Backend, priors: Priors) -> list[float]:
    return [priors.get(name, 0.0) for name in backend.classes().tolist()]


def validation_loss(
    models: Validated,
    run: Run,
    factors: Sequence[float] = (1.0,),
    priors: Priors | None = None,
    *,
    brier: bool = False,
) -> tuple[float, float]:
    """The lowest mean loss, which is NaN without a labelled row, and the factor that gives it.

    For classes it is the log loss or `brier` score of factor * scores + (1 - factor) * the scores
    of the priors. For grades it is 1 - NDCG, and otherwise the loss of `progressive_loss_`.
    """
    sums, total = np.zeros(len(factors)), 0.0

    def add(backend: Backend, scored: Scored) -> None:
        nonlocal total
        names, given = backend.classes().tolist(), class_factors(backend.options)
        rows, truth = label_rows(scored.batch), label_numbers(scored.batch, numbering(names))
        # No number of passes helps with a class that the model lacks.
        rows, truth = rows[truth < len(names)], truth[truth < len(names)]
        weights = scored.batch.weights[rows] * np.array([given.get(n, 1.0) for n in names])[truth]
        prior = np.array(priors_in_order(backend, priors or {}), np.float32)[:, None]
        if brier:  # under the squared loss, a score is about 2 * probability - 1
            own = np.ascontiguousarray(scored.decision_scores[rows].T + 1) / 2
        else:
            chances = np.ascontiguousarray(cast(Floats, scored.probabilities)[rows].T, np.float32)
            own, prior = np.log(chances.clip(LEAST_PROBABILITY)), np.log(prior.clip(1e-7))
        losses = _brier_scores if brier else _log_losses
        for at, factor in enumerate(factors):
            sums[at] += (weights * losses(factor * own + (1 - factor) * prior, truth)).sum()
        total += float(weights.sum())

    quiet = run._replace(verbose=False)
    for backend, data in models:
        if backend.shape.label == "class":
            backend.scored(data, quiet, partial(add, backend))
        elif backend.options["relevance"]:
            (tally := RelevanceTally()).read(backend, data, quiet)
            sums, total = sums + tally.weight - tally.sums.get("ndcg", 0), total + tally.weight
        else:
            loss, weight = native(backend, "eval_set with numbers or costs").loss(data, quiet)
            sums, total = sums + loss, total + weight
    if not total:
        return float("nan"), 1.0
    means = [float(f"{each / total:.5g}") for each in sums]
    lowest, unscaled = min(means), means[factors.index(1.0)]
    if lowest >= (1 - _LEAST_GAIN_OF_SCALING) * unscaled:
        return unscaled, 1.0
    return lowest, factors[means.index(lowest)]


def _log_losses(logits: Floats, truth: Integers) -> Floats:
    return np.asarray(np.log(np.exp(logits).sum(axis=0)) - logits[truth, np.arange(len(truth))])


def _brier_scores(probabilities: Floats, truth: Integers) -> Floats:
    errors = probabilities.clip(0, 1)
    errors[truth, np.arange(len(truth))] -= 1
    return np.asarray((errors * errors).sum(axis=0))


def _numbers(models: Validated, run: Run) -> Floats:
    """The prediction, the target and the weight of each labelled row, as three lines."""
    parts = [np.zeros((3, 0))]

    def add(scored: Scored) -> None:
        rows, batch = label_rows(scored.batch), scored.batch
        parts.append(np.array([scored.decision_scores[rows], batch.targets, batch.weights[rows]]))

    for backend, data in models:
        backend.scored(data, run._replace(verbose=False), add)
    return np.hstack(parts)


def quantile_of_errors(models: Validated, run: Run, share: float) -> float:
    """The shift of the predictions after which that share of the weight lies below them."""
    scores, targets, weights = _numbers(models, run)
    if not weights.any():
        return 0.0
    order = np.argsort(targets - scores, kind="stable")
    below = weights[order].cumsum()
    return float((targets - scores)[order[below.searchsorted(share * below[-1])]])


def shrinking_of_numbers(models: Validated, run: Run) -> tuple[float, float]:
    """The best factor on distances from the mean target, and the share of the loss it leaves."""
    found = _numbers(models, run)
    # A few wild scores or targets must not shrink all the others.
    for side in (0, 1):
        kept = np.argsort(np.abs(found[side]), kind="stable")[: int(_SHARE_TAME * found.shape[1])]
        found = found[:, kept]
    scores, targets, weights = found
    sums = np.array([(weights * (own * scores - targets) ** 2).sum() for own in SHRINKING])
    shares = (sums / (sums[-1] or 1)).round(4)
    if not 0 < shares.min() < 1 - _LEAST_GAIN_OF_SCALING:
        return 1.0, 1.0
    return SHRINKING[shares.argmin()], float(shares.min())
