"""Picks among solutions that you already have. No model is needed."""

from hybrid_icfa import answers, rerank, scorers

# Pens cost $3 each. What is the change from $50 for 12 of them?
SOLUTIONS = [
    "12 * 3 = 38, and 50 - 38 = 12. The answer is 12.",
    "The pens cost 3 * 12 = 38, which leaves 50 - 38 = 12. The answer is 12.",
    "12 * 3 = 36, and 50 - 36 = 14. The answer is 14.",
    "The change is 50 - 3 = 47. The answer is 47.",
    "The change is $50 - 12 * $3 = $14.00.",
]

result = rerank(SOLUTIONS, scorers=[scorers.arithmetic()], answer=answers.number)
for candidate in result.candidates:
    verdict = candidate.verdicts["arithmetic"]
    print(f"{candidate.answer}  {verdict.feedback or 'The sums hold.'}")
print(f"Chosen: {result.text}")
