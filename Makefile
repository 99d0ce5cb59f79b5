PYTHON ?= python3
BIN := .venv/bin
SEED ?= 0

.PHONY: demo lint test

demo: .venv/installed
	$(BIN)/hybrid-icfa run "Write one sentence about a park." \
		--keywords dog,frisbee,catch,throw --max-words 25 --self-score --tokens 600 --seed $(SEED)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: .venv/installed
	$(BIN)/pytest

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[local,eval,math,ray,rl,server,dev]" torch==2.13.0
	touch $@
