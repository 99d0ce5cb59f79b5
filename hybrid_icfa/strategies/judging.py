"""Steps 2 and 3 of the protocol: state criteria, and evaluate candidates against them."""

from collections.abc import Sequence

from hybrid_icfa.concurrency import together
from hybrid_icfa.prompting.control_tokens import defused
from hybrid_icfa.prompting.replies import CRITERIA_SCHEMA, Verdict, read_criteria, verdict_schema
from hybrid_icfa.strategies.choosing import contenders, leading_answers
from hybrid_icfa.strategies.search import Search
from hybrid_icfa.strategies.settings import STEERED
from hybrid_icfa.strategies.suspicion import next_audit
from hybrid_icfa.values import Message, Score

_PATIENCE = 4


async def judge_contenders(search: Search) -> None:
    if jobs := judgments_owed(search):
        await judge_each(search, jobs)
        await together(_audit(search, name) for name in able_judges(search))


async def judge_each(search: Search, jobs: Sequence[tuple[str, str]]) -> None:
    """Each judge and text is a request of its own, so no order or rival can sway a verdict."""
    await _state_criteria(search)
    search.begin("evaluate")
    max_tokens = search.limits.for_batch("judging", len(jobs), search.meter.tokens_left)
    await together(_evaluate(search, name, text, max_tokens) for name, text in jobs)


def judgments_owed(search: Search) -> list[tuple[str, str]]:
    """Each judge and text whose verdict could change the outcome: among rivals that fail no check."""
    if not (judges := able_judges(search)):
        return []
    running = contenders(search.steering())
    answers = {candidate.answer for candidate in running} - {None}
    if search.judge_breaks_ties:
        (first, most), (second, next_most) = leading_answers(running)
        if search.candidates_left >= 1 or most > next_most:
            return []
        answers &= {first, second}
    texts = dict.fromkeys(c.text for c in running if not answers or c.answer in answers)
    if len(answers or texts) < 2:
        return []
    verdicts = search.pool.verdicts
    return [(name, text) for name in judges for text in texts if name not in verdicts[text]]


def able_judges(search: Search) -> list[str]:
    """Leaves out a judge that has no say, or whose first several replies all held no score."""
    verdicts = {
        name: search.pool.verdicts_of(name) for name in search.panel.judges if search.pool.has_say(name)
    }
    return [name for name, given in verdicts.items() if any(given) or len(given) < _PATIENCE]


def _requirements(search: Search) -> list[str]:
    """What the writer was told beside the task. Without it, a judge might fault a text for obeying."""
    told = search.panel.requirements if search.strategy.name in STEERED else []
    return [requirement for requirement in told if requirement not in search.task.request]


async def _state_criteria(search: Search) -> None:
    judge = next((judge for judge in search.panel.judges.values() if not judge.criteria), None)
    if judge is None or search.stated_criteria is not None or not search.task.request:
        return
    search.begin("criteria")
    prompt = search.templates.render("criteria", task=defused(search.task.transcript))
    reply = await search.ask(
        "criteria",
        [Message(role="user", content=prompt)],
        search.limits.for_batch("criteria", 1, search.meter.tokens_left),
        model=judge.model,
        schema=CRITERIA_SCHEMA,
    )
    search.stated_criteria = read_criteria(reply.text) if reply else []
    if reply and not search.stated_criteria:
        search.warn("The model stated no readable criteria, so candidates are judged on the task alone.")


async def _audit(search: Search, name: str) -> None:
    while (text := next_audit(search, name)) is not None:
        await judge_each(search, [(name, text)])
        if not search.pool.verdicts[text].get(name):
            return


async def _evaluate(search: Search, name: str, text: str, max_tokens: int) -> None:
    judge = search.panel.judges[name]
    task = "\n".join(filter(None, [search.task.transcript, *_requirements(search)]))
    criteria = judge.criteria or search.stated_criteria or ()
    shown = defused(text)
    prompt = search.templates.render(
        "evaluate", task=defused(task), criteria=list(map(defused, criteria)), candidate=shown
    )
    messages, schema = [Message(role="user", content=prompt)], verdict_schema(len(criteria))
    reply = await search.ask("judging", messages, max_tokens, model=judge.model, schema=schema)

    if reply and (verdict := Verdict.read(reply, criteria, shown)):
        feedback = verdict.feedback and defused(verdict.feedback)
        search.pool.verdicts[text][name] = Score(verdict.score, feedback=feedback, criteria=verdict.criteria)
        if reply.tokens and not verdict.weighted:
            search.warn("A judge's score is unweighted: its logprobs held no such number.")
    elif reply and not reply.cut_off:
        search.pool.verdicts[text][name] = None
        search.warn("A judge's reply held no readable score.")
    elif not search.meter.limit_reached(search.limits.worth_sending("judging")):  # else it stays owed
        search.pool.verdicts[text][name] = None
