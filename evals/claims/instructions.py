"""`hybrid` against `best_of_n` and `retry` on IFEval. All of a prompt's instructions must be met."""

from evals.claims.arms import Arm, parser, run_arms
from evals.claims.measures import lead, per_solve, print_table, share, solved
from hybrid_icfa import Budget, Strategy

BUDGET = Budget(tokens=2000)  # of completion; the cost per solve counts prompt tokens too
ARMS = [
    Arm("ifeval", name, Strategy(name, max_tokens=600), BUDGET, 60)
    for name in ("best_of_n", "retry", "hybrid")
]

if __name__ == "__main__":
    results = run_arms(ARMS, parser(__doc__).parse_args())
    ours = solved(results["ifeval", "hybrid"])
    rows = [
        [
            name,
            share(solved(attempts)),
            per_solve(attempts),
            "" if name == "hybrid" else lead(ours, solved(attempts)),
        ]
        for (_, name), attempts in results.items()
    ]
    print_table(f"ifeval, {ours.size} prompts", ["Method", "Solved", "Cost per solve", "hybrid's lead"], rows)
