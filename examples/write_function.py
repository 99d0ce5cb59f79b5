"""Writes a function until its tests pass. This runs the model's code with your rights: it is no sandbox."""

import sys

from hybrid_icfa import Budget, LocalModel, focus, scorers

TESTS = """
import unittest
from solution import initials

class Initials(unittest.TestCase):
    def test_two_names(self):
        self.assertEqual(initials("Ada Lovelace"), "AL")

    def test_result_is_upper_case(self):
        self.assertEqual(initials("grace brewster hopper"), "GBH")

    def test_empty_name(self):
        self.assertEqual(initials(""), "")

unittest.main()
"""

tests = scorers.command([sys.executable, "-c", TESTS], file="solution.py", code=True)
result = focus(
    "Write a Python function initials(name) that returns the first letter of each word in upper case, "
    'so that initials("Ada Lovelace") is "AL". Reply with the code only.',
    model=LocalModel(),
    scorers=[tests],
    budget=Budget(tokens=2000),
    seed=0,
)
if not result.passed:
    raise SystemExit(f"No function passed. The closest was:\n{result.text}")
print(tests.extract(result.text), end="")
