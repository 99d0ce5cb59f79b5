import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybrid_icfa import Score
from hybrid_icfa.scorers.ensemble import combine

values = st.floats(-1e6, 1e6) | st.floats(0, 1)
checks = st.none() | st.builds(Score, values, st.booleans())
rows = st.fixed_dictionaries({"a": checks, "b": checks, "judge": st.none() | st.builds(Score, values)})


def scores(**columns):
    table = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return [standing.score for standing in combine(table, [False] * len(table))]


def plain(*numbers):
    return [None if number is None else Score(number) for number in numbers]


@given(st.lists(st.tuples(rows, st.booleans()), min_size=1, max_size=8))
def test_a_failing_candidate_never_outranks_a_passing_one(pool):
    verdicts, cut_off = zip(*pool, strict=True)
    ran = [name for name in "ab" if any(row[name] for row in verdicts)]
    for (row, cut), standing in zip(pool, combine(verdicts, cut_off), strict=True):
        passes = not cut and all(row[name] and row[name].passed for name in ran)
        assert standing.passed is (bool(passes) if ran else None)
        assert not ran or (standing.score >= 1) == standing.passed


def test_each_scorer_has_an_equal_say_whatever_its_scale():
    assert scores(tiny=plain(0, 1e-6, 0.8e-6), huge=plain(1e6, -1e6, 0.6e6)) == pytest.approx([0.5, 0.5, 0.8])


def test_unscored_is_not_zero():
    assert scores(a=plain(-4, None, -2)) == [0, None, 1]
    assert scores(a=plain(0, None, 10), b=plain(0, 1, 1)) == [0, 0.75, 1]


def test_among_failures_the_closest_wins_and_quality_breaks_ties():
    failed = [Score(value, passed=False) for value in (0.5, 0.5, 0.501)]
    tie_loser, tie_winner, closest = scores(check=failed, judge=plain(5, 10, 0))
    assert tie_loser < tie_winner < closest < 1


def test_a_checks_value_also_ranks_those_that_pass():
    assert scores(check=[Score(70, passed=True), Score(90, passed=True)]) == [1, 2]
