"""A run over VW text: passes, holdout and the average loss."""

from dataclasses import dataclass

from .csoaa import CostSensitiveOneAgainstAll
from .example import Block, Example, Prediction
from .ldf import CandidateClassifier, CandidatePairs, CandidateRegression
from .model import Model
from .oaa import OneAgainstAll, WeightedOneAgainstAll
from .options import Options
from .parser import parse
from .regression import Binary, Regression
from .wap import WeightedAllPairs

MODELS = {
    "regression": Regression,
    "binary": Binary,
    "oaa": OneAgainstAll,
    "woaa": WeightedOneAgainstAll,
    "csoaa": CostSensitiveOneAgainstAll,
    "wap": WeightedAllPairs,
    "ldf_regression": CandidateRegression,
    "ldf_classifier": CandidateClassifier,
    "ldf_pairs": CandidatePairs,
}


@dataclass
class Result:
    predictions: list[Prediction]  # of every pass, holdout examples included
    average_loss: float | None  # with holdout examples, their loss in the best pass
    model: Model  # with holdout examples, as it was after the best pass

    @property
    def scores(self) -> list[list[float]]:
        return [prediction.scores for prediction in self.predictions]

    @property
    def answers(self) -> list:
        return [prediction.answer for prediction in self.predictions]


def new_model(options: Options | str | list[str]) -> Model:
    if not isinstance(options, Options):
        options = Options.from_flags(options)
    return MODELS[options.reduction](options)


def run(
    text: str | bytes, start: Model | Options | str | list[str] = "", learn: bool = True
) -> Result:
    """A model given as `start` learns in place, so it keeps the rows before an error."""
    model = start if isinstance(start, Model) else new_model(start)
    options = model.options
    if not learn or options.learning_rate == 0:
        predictions = [model.predict(example) for example in parse(text, options)]
        return Result(predictions, average_loss(predictions), model)

    predictions: list[Prediction] = []
    best_loss, best_model, passes_since_best = None, model, 0
    for _ in range(options.passes):
        held_out = []
        for ordinal, example in enumerate(parse(text, options), start=1):
            if _is_held_out(example, ordinal, options):
                held_out.append(model.predict(example))
                predictions.append(held_out[-1])
            else:
                predictions.append(model.learn(example))
        model.rate_decay *= options.decay_learning_rate

        holdout_loss = average_loss(held_out)
        if holdout_loss is None:
            continue
        if best_loss is None or holdout_loss < best_loss:
            best_loss, best_model, passes_since_best = holdout_loss, model.copy(), 0
        else:
            passes_since_best += 1
            if passes_since_best == options.early_terminate:
                break
    loss = average_loss(predictions) if best_loss is None else best_loss
    return Result(predictions, loss, best_model)


def average_loss(predictions: list[Prediction]) -> float | None:
    labelled = [prediction for prediction in predictions if prediction.loss is not None]
    importance = sum(prediction.importance for prediction in labelled)
    return sum(prediction.loss for prediction in labelled) / importance if importance else None


def _is_held_out(example: Example | Block, ordinal: int, options: Options) -> bool:
    if options.holdout_off:
        return False
    number = ordinal if isinstance(example, Block) else example.line
    if options.holdout_after is not None:
        return number > options.holdout_after
    return options.passes > 1 and number % options.holdout_period == 0
