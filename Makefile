PYTHON ?= python3
BIN := .venv/bin
CITY := demo/city

.PHONY: demo test quick lint install pins

demo: install
	$(BIN)/ace simulate $(CITY) --users 3000 --seed 0
	$(BIN)/ace run $(CITY)/stays.csv.gz --out demo/run --raster $(CITY)/raster.tif --pois $(CITY)/pois.csv \
		--zones $(CITY)/zones.gpkg --census $(CITY)/census.csv --set function_raster_path=$(CITY)/functions.tif \
		--set city="the simulated city" --force

test: lint
	$(BIN)/pytest

quick: install
	$(BIN)/pytest -m "not slow"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

# Rewrites the pinned list from .venv. Local version labels such as +cpu are dropped, as PyPI has none.
pins:
	$(BIN)/pip list --format freeze --exclude ace-mobility --exclude pip | sed 's/+.*//' > requirements.txt
