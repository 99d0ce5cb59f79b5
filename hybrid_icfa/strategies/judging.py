"""Steps 2 and 3 of the protocol: state criteria, and evaluate candidates against them."""

from hybrid_icfa.concurrency import together
from hybrid_icfa.prompting.replies import CRITERIA_SCHEMA, VERDICT_SCHEMA, Verdict, read_criteria
from hybrid_icfa.strategies.choosing import contenders
from hybrid_icfa.strategies.search import Search
from hybrid_icfa.values import Message, Score

_CRITERIA, _JUDGING = "criteria", "judging"
_PATIENCE = 4


async def judge_contenders(search: Search) -> None:
    """Pay for a judgment only where it can change the outcome: between rivals that fail no check."""
    running = contenders(search.steering())
    answers = {candidate.answer for candidate in running} - {None}
    texts = dict.fromkeys(
        candidate.text for candidate in running if not answers or candidate.answer in answers
    )
    jobs = [
        (name, text)
        for name in able_judges(search)
        for text in texts
        if name not in search.pool.verdicts[text]
    ]
    if len(answers or texts) < 2 or not jobs or search.meter.limit_reached():
        return

    await _state_criteria(search)
    search.begin("evaluate")
    max_tokens = search.limits.for_batch(_JUDGING, len(jobs), search.meter.tokens_left)
    await together(_evaluate(search, name, text, max_tokens) for name, text in jobs)
    search.limits.grow_if_too_tight(_JUDGING)


def able_judges(search: Search) -> list[str]:
    """Leaves out a judge whose first several replies all held no score."""
    verdicts = {name: search.pool.verdicts_of(name) for name in search.panel.judges}
    return [name for name, given in verdicts.items() if any(given) or len(given) < _PATIENCE]


async def _state_criteria(search: Search) -> None:
    judge = next((judge for judge in search.panel.judges.values() if not judge.criteria), None)
    if judge is None or search.stated_criteria is not None or not search.task.request:
        return
    search.begin("criteria")
    prompt = search.templates.render("criteria", task=search.task.transcript)
    reply = await search.ask(
        _CRITERIA,
        [Message(role="user", content=prompt)],
        search.limits.for_batch(_CRITERIA, 1, search.meter.tokens_left),
        temperature=0,
        model=judge.model,
        schema=CRITERIA_SCHEMA,
    )
    search.stated_criteria = read_criteria(reply.text) if reply else []
    if not search.stated_criteria:
        search.warn("The model stated no readable criteria, so candidates are judged on the task alone.")


async def _evaluate(search: Search, name: str, text: str, max_tokens: int) -> None:
    judge = search.panel.judges[name]
    criteria = judge.criteria or search.stated_criteria or ()
    prompt = search.templates.render(
        "evaluate", task=search.task.transcript, criteria=criteria, candidate=text
    )
    reply = await search.ask(
        _JUDGING,
        [Message(role="user", content=prompt)],
        max_tokens,
        temperature=0,
        model=judge.model,
        schema=VERDICT_SCHEMA,
        logprobs=True,
    )
    verdict = Verdict.read(reply) if reply else None
    search.pool.verdicts[text][name] = (
        Score(verdict.score, feedback=verdict.reason or None) if verdict else None
    )
    if reply is None and search.meter.limit_reached(search.limits.worth_sending(_JUDGING)):
        search.warn("The budget ran out before every candidate was judged.")
    elif reply and not verdict:
        search.warn(
            "A judge's reply was cut off." if reply.cut_off else "A judge's reply held no readable score."
        )
