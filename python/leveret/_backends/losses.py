"""The losses that a model measured on rows just before it first learned them."""

from typing import NamedTuple

from leveret._backends.base import Backend
from leveret._types import Mean

_NAMES = {
    "class": "error rate",
    "costs": "cost above the cheapest",
    "set": "wrong labels per row",
    "candidates": "cost of the choice",
    "squared": "squared error",
    "poisson": "poisson deviance",
}


class Losses(NamedTuple):
    name: str
    overall: Mean
    recent: Mean


def progressive(backend: Backend) -> Losses:
    if (status := backend.status()).log_loss.weight:
        return Losses("log loss", status.log_loss, status.recent_log_loss)
    return Losses(_own_name(backend), status.loss, status.recent_loss)


def validation_name(backend: Backend) -> str:
    """What `history_` measures."""
    if backend.options["relevance"]:
        return "1 - NDCG"
    return "log loss" if backend.shape.label == "class" else _own_name(backend)


def _own_name(backend: Backend) -> str:
    options, label = backend.options, backend.shape.label
    kind = options["rule"]["loss"] if label == "number" else label
    return "grade below the best" if options["relevance"] else _NAMES.get(kind, f"{kind} loss")


def mean(losses: Mean) -> float:
    return losses.sum / losses.weight if losses.weight else float("nan")
