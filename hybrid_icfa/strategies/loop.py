"""The focusing loop. The baselines that sample or retry run in it too, and so stop as early."""

from hybrid_icfa.strategies.judging import judge_contenders
from hybrid_icfa.strategies.moves import plan_round
from hybrid_icfa.strategies.safeguards import stalled
from hybrid_icfa.strategies.search import Search
from hybrid_icfa.strategies.stopping import decided, limit_reached, round_size
from hybrid_icfa.strategies.suspicion import review_scorers
from hybrid_icfa.strategies.writing import write_round
from hybrid_icfa.values import StopReason

_MOST_EMPTY_ROUNDS = 3


async def focusing_loop(search: Search) -> StopReason:
    empty_rounds = 0
    while not (limit := limit_reached(search)):
        before = len(search.pool)
        orders = await plan_round(search, round_size(search))
        replied = await write_round(search, orders)  # steps 1 and 4
        search.panel.require_working(finished=False)
        if len(search.pool) == before:
            empty_rounds += 1
            is_dead = not replied and (len(orders) > 1 or empty_rounds > 1)  # one lost request proves little
            if is_dead or empty_rounds == _MOST_EMPTY_ROUNDS:
                return search.meter.limit_reached() or "model_error"
            continue
        empty_rounds = 0
        await judge_contenders(search)  # steps 2 and 3
        review_scorers(search)
        search.close_round()  # the ensemble, and Algorithm 1
        if reason := decided(search) or stalled(search):
            return reason
    return limit
