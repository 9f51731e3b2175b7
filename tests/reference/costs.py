"""The unit of cost, and the values that weigh pairs of classes."""

from dataclasses import dataclass

from .options import Options


@dataclass
class CostStatistics:
    examples: int = 0
    spread_sum: float = 0.0
    magnitude_sum: float = 0.0

    def add(self, costs: list[float]) -> None:
        self.examples += 1
        self.spread_sum += max(costs) - min(costs)
        self.magnitude_sum += max(map(abs, costs))

    def unit(self, options: Options) -> float:
        if options.cost_scale != "auto":
            return options.cost_scale
        total = self.spread_sum or self.magnitude_sum
        return total / self.examples if total else 1.0

    def regression_rate_factor(self, options: Options) -> float:
        """What makes the learned scores proportional to the unit."""
        if options.loss == "quantile":
            return self.unit(options)
        if options.loss == "squared" and options.adaptive:
            return self.unit(options) ** (2 * options.power_t)
        return 1.0


def pair_values(costs: list[float]) -> list[float]:
    """Weighted all pairs (Beygelzimer et al., 2005): a pair weighs the gap between two values."""
    ascending = sorted(costs)
    value_of = {ascending[0]: 0.0}
    for index in range(1, len(ascending)):
        lower, cost = ascending[index - 1], ascending[index]
        value_of[cost] = value_of[lower] + (cost - lower) / index
    return [value_of[cost] for cost in costs]
