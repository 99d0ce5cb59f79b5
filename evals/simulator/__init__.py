"""The paper's Table 1 on a simulated generator. docs/simulations.md describes it."""
