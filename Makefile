PYTHON ?= python3
BIN := .venv/bin
SEED ?= 0
CONDA ?= micromamba
SERVERS ?= $(CURDIR)/.venv/servers

.PHONY: demo lint test contract

demo: .venv/installed
	$(BIN)/hybrid-icfa run "Write one sentence about a park." \
		--keywords dog,frisbee,catch,throw --max-words 25 --self-score --tokens 600 --seed $(SEED)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: .venv/installed
	$(BIN)/pytest

contract: .venv/installed $(SERVERS)/llama.cpp $(SERVERS)/ollama
	PATH="$(SERVERS)/llama.cpp/bin:$(SERVERS)/ollama/bin:$$PATH" $(BIN)/pytest tests/models/contract.py

# One environment each, since Ollama crashes on llama.cpp's copy of ggml.
$(SERVERS)/%:
	$(CONDA) create --yes --quiet --prefix "$@" --override-channels --channel conda-forge "$*=*=cpu*"

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[local,eval,math,ray,rl,server,dev]" torch==2.13.0
	touch $@
