"""The paper's claims and ours, tested on a real model. Each experiment is `python -m evals.claims.NAME`."""
