"""Steps 1 and 4 of the protocol: write fresh candidates, and refine parents into children."""

from collections.abc import Sequence

from hybrid_icfa.concurrency import together
from hybrid_icfa.models import Reply
from hybrid_icfa.strategies.search import Search
from hybrid_icfa.values import Candidate


async def write_round(search: Search, parents: Sequence[Candidate | None]) -> bool:
    """Add a child of each parent, or a fresh sample for `None`. Says whether the model replied at all."""
    search.begin("refine" if any(parents) else "generate")
    search.attempts += len(parents)
    search.limits.grow_if_too_tight()
    max_tokens = search.limits.for_batch("writing", len(parents), search.meter.tokens_left)
    replies: dict[int, Reply] = {}

    async def write(place: int) -> None:
        messages = search.task.asking(_prompt(search, parents[place]))
        reply = await search.ask("writing", messages, max_tokens)
        if reply:
            replies[place] = reply
            if reply.text:
                await run_scorers(search, reply.text)

    try:
        await together(map(write, range(len(parents))))
    finally:
        # Also when time runs out. In the order asked, so that a seed gives one search whoever replies first.
        for place, reply in sorted(replies.items()):
            _add(search, reply, parents[place])
    return bool(replies)


async def run_scorers(search: Search, text: str) -> None:
    """Run the programmatic scorers that have not seen this text yet."""
    verdicts = search.pool.verdicts[text]
    names = [name for name in search.panel.functions if name not in verdicts]
    if not names:
        return
    verdicts.update(dict.fromkeys(names))

    async def score(name: str) -> None:
        verdicts[name] = await search.panel.score(name, text)

    search.pool.being_scored.add(text)
    await together(map(score, names))
    search.pool.being_scored.remove(text)


def feedback_on(candidate: Candidate) -> list[str]:
    """What is wrong with it: the failed checks if there are any, else whatever the scorers said."""
    verdicts = [verdict for verdict in candidate.verdicts.values() if verdict]
    failed = [verdict for verdict in verdicts if verdict.passed is False]
    return [verdict.feedback for verdict in failed or verdicts if verdict.feedback]


def _prompt(search: Search, parent: Candidate | None) -> str:
    if search.strategy.name == "algorithmic":
        return search.task.request
    brief = {
        "task": search.task.request,
        "requirements": search.panel.requirements if search.strategy.name == "hybrid" else [],
        "criteria": search.criteria,
    }
    if parent is None:
        return search.templates.render("generate", **brief)
    return search.templates.render("refine", **brief, candidate=parent.text, feedback=feedback_on(parent))


def _add(search: Search, reply: Reply, parent: Candidate | None) -> None:
    if reply.text:
        search.pool.add(
            reply.text,
            cut_off=reply.cut_off,
            round=len(search.rounds),
            move="refine" if parent else "fresh",
            parent=parent.id if parent else None,
        )
