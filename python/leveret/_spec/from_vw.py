"""What a model file of Vowpal Wabbit's does not say."""

from leveret._core import Model, shape
from leveret._spec.notes import FromVw
from leveret._types import Loss, Options

_LOGARITHMS = (-50, 50)


def resuming_from_vw(options: Options, notes: FromVw) -> str:
    rule = options["rule"]
    assumed = [f"the {rule['loss']} loss", f"l1 = {rule['l1']:g}", f"l2 = {rule['l2']:g}"]
    if ftrl := rule["ftrl"]:
        assumed += [f"ftrl_alpha = {ftrl['alpha']:g}", f"ftrl_beta = {ftrl['beta']:g}"]
    elif not notes["has_state"]:
        assumed.append(f"a learning rate of {rule['learning_rate']:g}")
    afresh = (
        ""
        if notes["has_state"]
        else "VW saved this model without its training state, so rates start afresh. "
    )
    return (
        f"{afresh}VW does not store these settings, and training goes on with {', '.join(assumed)}"
    )


def likely_loss(model: Model) -> Loss:
    """Only two losses leave the range of predictions at ±50."""
    options, status = model.options(), model.status()
    if (status.lowest_prediction, status.highest_prediction) != _LOGARITHMS:
        return "squared"
    if not shape(options["reduction"]).regresses:
        return "logistic"
    losses: dict[str, Loss] = {"logistic": "logistic", "glf1": "logistic", "poisson": "poisson"}
    return (
        losses.get(options["link"], "squared")
        if options["reduction"] == "regression"
        else "squared"
    )
