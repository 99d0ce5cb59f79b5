"""The geometry of the success-against-cost chart, in percent of its width and height."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass

from hybrid_icfa.evaluation.report.summary import Summary

_LOGARITHMIC_FROM = 20


@dataclass(frozen=True)
class Chart:
    """The first and last of the `ticks` are the ends of the cost axis."""

    ticks: list[float]
    logarithmic: bool

    @classmethod
    def of(cls, summary: Summary) -> "Chart | None":
        costs = [cost for figures in summary.strategies.values() for cost, _ in figures.curve]
        if not costs:
            return None
        low, high = max(min(costs), 1), max(*costs, 1)
        if high / low >= _LOGARITHMIC_FROM:
            factors = (1, 3) if high / low < 300 else (1,)
            ladder = [factor * 10**power for power in range(int(math.log10(high)) + 2) for factor in factors]
            return cls(ladder[bisect(ladder, low) - 1 : bisect(ladder, high) + 1], logarithmic=True)
        unit = 10 ** math.floor(math.log10(high / 5))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * 5 >= high)
        return cls([step * index for index in range(int(high / step) + 2)], logarithmic=False)

    def x(self, cost: float) -> float:
        low, high = self.ticks[0], self.ticks[-1]
        share = math.log(max(cost, low) / low, high / low) if self.logarithmic else cost / high
        return round(100 * share, 2)

    def path(self, curve: Sequence[tuple[float, float]]) -> str:
        steps = "".join(f"H{self.x(cost):g}V{100 - 100 * share:.2f}" for cost, share in curve)
        return f"M0 100{steps}H100"
