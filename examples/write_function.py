"""Writes a function until its tests pass. This runs the model's code with your rights: it is no sandbox."""

import sys

from hybrid_icfa import Budget, LocalModel, focus, scorers

TESTS = """
import unittest
from solution import count_vowels

class CountVowels(unittest.TestCase):
    def test_a_word(self):
        self.assertEqual(count_vowels("banana"), 3)

    def test_upper_case_counts_too(self):
        self.assertEqual(count_vowels("Ada Lovelace"), 6)

    def test_empty_text(self):
        self.assertEqual(count_vowels(""), 0)

unittest.main()
"""

tests = scorers.command([sys.executable, "-c", TESTS], file="solution.py", code=True)
result = focus(
    "Write a Python function count_vowels(text) that returns the number of vowels. Reply with the code only.",
    model=LocalModel(),
    scorers=[tests],
    budget=Budget(tokens=2000),
    seed=0,
)
if not result.passed:
    raise SystemExit(f"No function passed. The closest was:\n{result.text}")
print(tests.extract(result.text), end="")
