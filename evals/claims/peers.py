"""Solves at equal cost against dspy and its_hub. It needs `rivals/requirements.txt`."""

from evals.claims import methods, rivals
from evals.claims.arms import Arm, parser, run_arms
from evals.claims.measures import lead, print_table, share, solved

TASKS = tuple(methods.EQUAL_COST)


def _arms(task: str) -> list[Arm]:
    limits = methods.MAX_TOKENS[task], methods.EQUAL_COST[task]
    heat = methods.BEST["best_of_n"][1]
    shipped = 1.0, 2 * limits[0], limits[1]  # its format takes tokens too
    peers = {
        "dspy-BestOfN": rivals.dspy_best_of_n(*shipped),
        "dspy-BestOfN-plain": rivals.dspy_best_of_n(heat, *limits, adapter="plain"),
        "dspy-Refine": rivals.dspy_refine(*shipped),
        "dspy-Refine-relay": rivals.dspy_refine(heat, *limits, adapter="relay"),
        "its_hub-BestOfN": rivals.its_hub_best_of_n(heat, *limits),
        "its_hub-particles": rivals.its_hub_particles(heat, *limits),
    }
    return [*(methods.arm(task, *peer, like="best_of_n") for peer in peers.items()), *methods.main_arms(task)]


ARMS = [arm for task in TASKS for arm in _arms(task)]

if __name__ == "__main__":
    results = run_arms(ARMS, parser(__doc__).parse_args())
    names, columns, headings = [arm.name for arm in _arms(TASKS[0])], [], ["Method"]
    for task, cap in methods.EQUAL_COST.items():
        wins = {name: solved(results[task, name], cap) for name in names}
        columns.append([share(wins[name]) for name in names])
        columns.append(["" if name == "hybrid" else lead(wins["hybrid"], wins[name]) for name in names])
        headings += [f"{task}, within {cap:,}", "hybrid's lead"]
    print_table("Solved at equal cost", headings, zip(names, *columns, strict=True))
