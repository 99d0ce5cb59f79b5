"""`prompted_single`: all four steps of the protocol in one reply."""

from hybrid_icfa.prompting.replies import WholeProtocol, protocol_schema
from hybrid_icfa.strategies.choosing import best
from hybrid_icfa.strategies.orders import brief
from hybrid_icfa.strategies.scoring import score_pool
from hybrid_icfa.strategies.search import Search
from hybrid_icfa.values import Score, StopReason


async def single_reply(search: Search) -> StopReason:
    search.begin("single")
    room = int(min(search.strategy.batch_size, search.candidates_left - 1))  # the final answer is one too
    count = max(room, 1)
    prompt = search.templates.render("single", **brief(search), hints=[], count=count)
    reply = await search.ask(
        "writing",
        search.task.asking(prompt),
        search.limits.for_batch("writing", 1, search.meter.tokens_left, answers=count + 1),
        schema=protocol_schema(count),
    )
    if reply is None:
        return "model_error"

    steps = WholeProtocol.read(reply.text)
    search.stated_criteria = steps.criteria
    judge = next(iter(search.panel.judges))
    drafts = steps.drafts[: room if steps.final else count]
    for place, (text, score) in enumerate(drafts):
        ends_reply = not (steps.criteria or steps.final) and place == len(steps.drafts) - 1
        search.pool.verdicts[text].setdefault(judge, None if score is None else Score(score))
        search.pool.add(text, round=0, move="fresh", cut_off=reply.cut_off and ends_reply)
    if steps.final:
        parent = best(search.steering()).id if drafts else None
        search.pool.add(steps.final, round=0, move="refine", parent=parent, cut_off=reply.cut_off)
    if not (steps.drafts and steps.final):
        search.warn("The reply did not hold all four steps.")
    await score_pool(search)
    return "done"
