"""What each part of `hybrid` is worth on CommonGen-8: the weights, the moves and the self-scores."""

from dataclasses import replace

from evals.claims import methods
from evals.claims.arms import parser, run_arms
from evals.claims.measures import lead, per_solve, per_solve_ratio, print_table, share, solved
from hybrid_icfa import scorers
from hybrid_icfa.evaluation import Problem
from hybrid_icfa.search.moves import MOVES

TASK = "commongen-8"
CANDIDATES, PROBLEMS = 20, 30
_NO_FLOOR = 1e-3  # under one candidate of any pool
CHANGES = {
    "default": {},
    "beta-0": {"beta_max": 0},
    "greedy": {"rho": _NO_FLOOR},
    "fixed-beta-20": {"rho": _NO_FLOOR, "beta_max": 20},
    **{f"rho-{rho}": {"rho": rho} for rho in (0.5, 0.75)},
    "no-swerve": {"swerve": None},
    **{f"only-{move}": {"moves": [move]} for move in reversed(MOVES)},
}


def with_self_scores(problem: Problem) -> Problem:
    question = ARMS[0].adapt(problem).question
    return replace(problem, question=replace(question, scorers=(*question.scorers, scorers.self_score())))


ARMS = [
    replace(methods.tuned(TASK, "hybrid", f"hybrid-{name}", CANDIDATES, **changes), problems=PROBLEMS)
    for name, changes in CHANGES.items()
]
ARMS.append(replace(ARMS[0], name="hybrid-self-scores", adapt=with_self_scores))

if __name__ == "__main__":
    results = run_arms(ARMS, parser(__doc__).parse_args())
    default, rows = results[ARMS[0].key], []
    for (_, name), attempts in results.items():
        against = lead(solved(attempts), solved(default)), per_solve_ratio(attempts, default)
        own = name.removeprefix("hybrid-"), share(solved(attempts)), per_solve(attempts)
        rows.append([*own, *(("", "") if attempts is default else against)])
    headings = ["Change", "Solved", "Cost per solve", "Solved, less the default", "Cost per solve, over it"]
    print_table(f"{TASK}, {len(default)} problems, {CANDIDATES} candidates", headings, rows)
