GAME ?= MontezumaRevenge
ARGS ?= --time 45m
PYTHON ?= python3
BYTECODE ?= --compile-bytecode
VERSION := $(shell cat .python-version)
BIN := $(CURDIR)/.venv/bin
UV := $(CURDIR)/.uv/bin/uv
INSTALL := "$(UV)" pip install -q --python "$(BIN)/python"

.PHONY: install train play test lint

install: .venv/requirements.done

train: .venv/requirements.done
	"$(BIN)/python" train.py --game "$(GAME)" $(ARGS)

play: .venv/requirements.done
	"$(BIN)/python" play.py --checkpoint latest --render

# Each worker takes a stretch of tests, so that few slow fixtures are made twice. Bytecode is
# always kept, or each of the many processes that they start would compile its imports.
test: .venv/requirements-dev.done
	PYTHONDONTWRITEBYTECODE= "$(BIN)/python" -m pytest -q -n 2 --dist worksteal

# mypy and import-linter need the package as it is installed, under one name.
lint: .venv/requirements-dev.done | .uv/bin/uv
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	rm -rf .venv/built
	$(INSTALL) --no-deps --no-cache --target .venv/built .
	cd .venv/built && "$(BIN)/mypy" --config-file ../../pyproject.toml --cache-dir ../mypy -p joyride
	cd .venv/built && "$(BIN)/lint-imports" --no-cache ../../pyproject.toml

.venv/requirements.done .venv/requirements-dev.done: .venv/%.done: %.txt requirements.txt .venv/python-$(VERSION) | .uv/bin/uv
	@echo "Installing $<. The first time, this takes a minute or more."
	$(INSTALL) --only-binary :all: $(BYTECODE) -r $<
	touch $@

# uv finds the interpreter or fetches it. An environment of another version is replaced.
.venv/python-$(VERSION): | .uv/bin/uv
	"$(UV)" venv -q --clear --seed --no-project --python $(VERSION) .venv
	touch $@

# From the root folder, where pyenv does not ask for a version that it may not have.
.uv/bin/uv:
	cd / && $(PYTHON) -m pip install -q --only-binary :all: --upgrade --target "$(CURDIR)/.uv" uv==0.14.0 \
	    || { $(PYTHON) -m venv "$(CURDIR)/.uv" && "$(CURDIR)/.uv/bin/pip" install -q uv==0.14.0; }
