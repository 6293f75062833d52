GAME ?= MontezumaRevenge
ARGS ?= --time 45m
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin

.PHONY: install train play test lint

install: .venv/requirements.done

train: .venv/requirements.done
	"$(BIN)/python" train.py --game "$(GAME)" $(ARGS)

play: .venv/requirements.done
	"$(BIN)/python" play.py --checkpoint latest --render

test: .venv/requirements-dev.done
	"$(BIN)/python" -m pytest -q -n 2

# mypy and import-linter need the package as it is installed, under one name.
lint: .venv/requirements-dev.done
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	rm -rf .venv/built
	"$(BIN)/pip" install -q --no-deps --target .venv/built .
	cd .venv/built && "$(BIN)/mypy" --config-file ../../pyproject.toml --cache-dir ../mypy -p joyride
	cd .venv/built && "$(BIN)/lint-imports" --no-cache ../../pyproject.toml

.venv/%.done: %.txt requirements.txt
	test -d .venv || $(PYTHON) -m venv .venv
	"$(BIN)/pip" install -q -r $<
	touch $@
