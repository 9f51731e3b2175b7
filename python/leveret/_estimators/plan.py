"""The plan for a fresh model: all that follows from its arguments and the profile of its rows."""

import math
from typing import NamedTuple

import numpy as np

from leveret._core import shape
from leveret._data.columns.curves import learned_curve
from leveret._data.columns.profile import Profile
from leveret._data.columns.sample import Numbers
from leveret._estimators.encodings import Encodings, knot_count
from leveret._spec.columns import ColumnChoice
from leveret._spec.defaults import (
    NARROW,
    Features,
    default_passes,
    default_rule,
    most_passes,
    takes_adagrad,
)
from leveret._spec.planning import Request, Units
from leveret._types import Layout

# Tuning needs 50 rows to spare some for validation, and takes too long beyond 250,000.
FEWEST_ROWS_TUNED, MOST_ROWS_TUNED = 50, 250_000
# Without tuning, curves get knots from 100 rows on for one pass, and from 2,000 for several.
_ROWS_FOR_KNOTS = (100, 2000)


class Plan(NamedTuple):
    request: Request  # with every setting of the learner
    layouts: list[Layout]  # those to try, simplest first; none for VW text
    passes: int  # an upper limit, if they are tuned
    is_tuned: bool = False  # layout and passes are chosen on validation rows
    left_out: tuple[str, ...] = ()
    straight: Layout | None = None  # without knots, for finding duplicate rows


def plan(
    profile: Profile, layout: Layout, choice: ColumnChoice, request: Request, passes: int | None
) -> Plan:
    """`layout` has the columns with their declared encodings, and `passes` may be left open."""
    options, rows = request.options, profile.total
    form = shape(options["reduction"])
    encodings = Encodings(profile, layout, choice, request)
    features, is_built_in = encodings.features(), request.black_box is None
    if form.label == "candidates" and features == "table" and not encodings.is_mostly_numbers():
        features = "texts"  # crossed categories are as rare as words, and need VW's large steps
    request = with_defaults(request, features if is_built_in else "vw text", encodings.width())
    if options["rule"].get("loss") == "poisson" and "initial_t" not in options["rule"]:
        request.options["rule"]["initial_t"] *= _mean_square(profile.targets)
    if request.capabilities.online:
        keeps_priors = features == "texts" and form.label == "class"
        request = request._replace(units=units(profile, request), keeps_priors=keeps_priors)
    is_network = bool(network := options.get("network"))
    is_plain = request.capabilities.online and not request.members  # online, without Costing
    learns_slowly = is_network or (is_plain and takes_adagrad(options["reduction"], features))
    # A wide row costs as much as several, so it gets fewer passes, except in a network.
    work = rows and rows * (1 if is_network else max(1, encodings.width() // NARROW))
    most = most_passes(work, has_members=bool(network and network.get("members")))
    passes = passes or (most if learns_slowly else default_passes(rows))
    # With costs, the validation loss is too noisy to compare linear models by.
    can_tune = learns_slowly or (is_plain and form.label in ("class", "number"))
    is_tuned = can_tune and passes > 1 and FEWEST_ROWS_TUNED <= (rows or 0) <= MOST_ROWS_TUNED
    # Drift makes a model too sure of itself, however many rows or few passes it has.
    is_tuned |= request.has_time and (rows or 0) >= FEWEST_ROWS_TUNED
    knots = knot_count(rows or profile.rows)
    left_out = tuple(encodings.left_out)
    if not is_tuned:
        has_knots = (rows or profile.rows) >= _ROWS_FOR_KNOTS[passes > 1] or is_network
        return Plan(request, [encodings.layout(knots if has_knots else 0)], passes, False, left_out)
    straight, curved = encodings.layout(0, is_baseline=True), encodings.layout(knots)
    layouts = [curved] if is_network or straight == curved else [straight, curved]
    return Plan(request, layouts, passes, True, left_out, straight)


def with_defaults(request: Request, features: Features, width: int = 0) -> Request:
    """The request with a value for each setting of the learner that was left unset."""
    options = request.options
    rule = default_rule(options, features, width, sampled=bool(request.members))
    return request._replace(options=options | {"rule": rule | options["rule"]})


def _mean_square(counts: Numbers) -> float:
    """The unit of the Poisson loss's squared gradients, and so of `initial_t`."""
    squares = counts[np.isfinite(counts)].clip(0, 1e15) ** 2
    return float(f"{squares.mean():.6g}") if squares.any() else 1.0


def units(profile: Profile, request: Request) -> Units:
    """The units of targets, costs and weights, where the arguments leave them open."""
    given, form = request.units, shape(request.options["reduction"])
    weights = profile.weights[np.isfinite(profile.weights) & (profile.weights > 0)]
    # Costing divides weights by its max_weight instead.
    if len(weights) and not request.members:
        given = given._replace(weight=float(weights.mean()))
    targets = profile.targets[np.abs(profile.targets) <= np.finfo(np.float32).max]
    if not (form.regresses and request.measures_targets and len(targets)):
        return given
    if request.options["rule"]["loss"] == "poisson":  # scores are logarithms, which need no unit
        mean = float(targets.mean())
        return given._replace(intercept=math.log(mean) if mean > 0 else 0.0)
    if form.label != "number":
        return given._replace(target=(0.0, float(np.abs(targets).mean()) or 1.0))
    curve = learned_curve(targets, 0)
    return given._replace(target=(curve["centre"], curve["scale"]))
