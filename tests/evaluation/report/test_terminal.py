import io

import pytest
from evaluation.report.runs import attempt, report, result, series
from rich.console import Console

from hybrid_icfa.evaluation.report import show
from hybrid_icfa.evaluation.report.wording import percent
from hybrid_icfa.values import Candidate, Usage


def shown(summary):
    file = io.StringIO()
    show(summary, Console(file=file, width=80, force_terminal=False))
    return file.getvalue()


def prose(summary):
    return " ".join(shown(summary).split())


def test_the_table_keeps_every_figure_whole_in_80_columns(tmp_path):
    attempts = series("direct", "1000100000") + series("a_very_long_name_of_a_variant", "1" * 9 + "0", 12_345)
    words = shown(report(tmp_path, attempts)).split()
    assert {"20.0%", "5.7%–51.0%", "90.0%", "59.6%–98.2%", "12,346", "12,345–12,347", "13,718"} <= set(words)


def test_each_difference_gets_a_plain_sentence(tmp_path):
    text = prose(report(tmp_path, series("a", "11100000") + series("b", "11111000", cost=50)))
    assert "b against a, on 8 shared problems Accuracy is within noise: +25.0 points (−" in text
    assert "It won 2 problems and lost 0; p = 0.5. Cost is higher: +40.0 per problem" in text
    assert "unfinished" not in text


def test_what_weakens_a_run_is_said(tmp_path):
    failed = attempt(0, "b", False, error="HTTP 500", usage=Usage(completion_tokens=5, estimated=True))
    text = prose(report(tmp_path, [*series("a", "11"), failed]))
    assert "The run is unfinished, with 3 of 4 attempts done." in text
    assert "1 attempt failed. A failure counts as wrong" in text
    assert "HTTP 500" in text
    assert "estimated for b." in text
    assert "too little data for an interval" in text
    assert "Cost per solve cannot be compared" in text


def test_cut_off_answers_and_warnings_are_counted_and_said(tmp_path):
    cut = result("It", candidates=[Candidate(id=0, text="It", round=0, move="fresh", cut_off=True)])
    warnings = [["Rare.", "No score."], ["No score."], []]
    attempts = [attempt(n, "a", False, result=cut) for n in range(3)]
    attempts += [attempt(n, "b", result=result("Yes", warnings=each)) for n, each in enumerate(warnings)]
    text = prose(report(tmp_path, attempts))
    assert "Answers were cut off, and count as wrong: 3 of a's. More tokens" in text
    assert "b gave warnings in 2 attempts, most often: No score." in text


def test_names_and_errors_stay_text(tmp_path):
    name = "[/b]:dog:\x1b[2J\x9b\u202e"
    attempts = [attempt(0, name, False, error=name), attempt(0, "b")]
    text = shown(report(tmp_path, attempts, task=name, model=name))
    assert not set("\x1b\x9b\u202e🐕") & set(text)
    assert text.count(r"[/b]:dog:\x1b[2J\x9b\u202e") >= 4


@pytest.mark.parametrize(("share", "text"), [(0, "0%"), (1e-4, "0.1%"), (0.9999, "99.9%"), (1, "100%")])
def test_a_share_is_never_rounded_to_none_or_all(share, text):
    assert percent(share) == text
