import pytest
from evaluation.report.runs import attempt, report

from hybrid_icfa.evaluation.report.chart import Chart


@pytest.mark.parametrize(
    ("costs", "ticks"),
    [
        ([30, 430], [0, 100, 200, 300, 400, 500]),
        ([40, 1200], [30, 100, 300, 1000, 3000]),
        ([0, 500], [1, 10, 100, 1000]),
    ],
)
def test_the_axis_holds_every_cost(tmp_path, costs, ticks):
    chart = Chart.of(report(tmp_path, [attempt(cost, "a", cost=cost) for cost in costs]))
    assert chart.ticks == ticks
    assert all(0 <= chart.x(cost) < 100 for cost in costs)


def test_a_curve_is_drawn_as_steps():
    curve = [(10, 0.25), (100, 0.5)]
    assert Chart([0, 200], logarithmic=False).path(curve) == "M0 100H5V75.00H50V50.00H100"
    assert Chart([1, 10_000], logarithmic=True).path(curve) == "M0 100H25V75.00H50V50.00H100"
