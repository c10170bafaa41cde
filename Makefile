# Every target does its own set-up, into $(VENV). With a ROS 2 install sourced it uses that one; else, wheels.
SHELL := bash
.SHELLFLAGS := -e -o pipefail -c
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

ifdef ROS_DISTRO
ROS := $(ROS_DISTRO)
VENV_FLAGS := --system-site-packages
RUN_EXTRAS := colcon
TEST_EXTRAS := colcon,test
WITH_WORKSPACE := source install/local_setup.bash &&
else
ROS := wheels
RUN_EXTRAS := ros-wheels,colcon
TEST_EXTRAS := ros-wheels,ros-generators,colcon,test
endif

.PHONY: demo figures test lint build test-install

demo: $(VENV)/run.stamp
	$(BIN)/so101 demo

# The README's and the docs' benchmark tables, plot and animation.
figures: $(VENV)/run.stamp
	$(BIN)/python benchmarks/figures.py

# The tests that keep real time run alone, and last, when all has been compiled.
test: lint build
	$(WITH_WORKSPACE) OMP_NUM_THREADS=1 $(BIN)/python -m pytest --ignore src/so101_bringup --numprocesses 2 --dist loadfile
	$(WITH_WORKSPACE) $(BIN)/python -m pytest src/so101_bringup

lint: $(VENV)/test.stamp
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy

# Run by the venv's Python, so that the nodes that colcon installs find Numba, MuJoCo and the rest.
build: $(VENV)/run.stamp
	$(BIN)/python -m colcon build --base-paths src

# The last commit, installed from its git URL as a wheel, away from the checkout, with neither ROS nor torch.
test-install:
	folder=$$(mktemp -d); trap 'rm -rf "$$folder"' EXIT; cd "$$folder"; unset PYTHONPATH; \
	$(PYTHON) -m venv venv; \
	venv/bin/pip install --quiet "git+file://$(CURDIR)"; \
	venv/bin/python "$(CURDIR)/examples/plain_python.py"; \
	venv/bin/so101 --help

$(VENV)/ros-$(ROS).stamp:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or newer is needed: try make PYTHON=python3.12")'
	@if compgen -G '$(VENV)/ros-*.stamp' >/dev/null; then \
		echo "$(VENV) was made for another ROS than this shell's ($(ROS)): remove it, or pass VENV=another." >&2; exit 1; fi
	@if [[ $(ROS) == wheels && $$(uname -sm) != 'Linux x86_64' ]]; then \
		echo "The ROS wheels are for Linux x86_64. Source a ROS 2 install, or see docs/install.md for use without ROS." >&2; exit 1; fi
	$(PYTHON) -m venv $(VENV_FLAGS) $(VENV)
	touch $@

$(VENV)/run.stamp: pyproject.toml $(VENV)/ros-$(ROS).stamp
	$(BIN)/python -m pip install --quiet --editable '.[$(RUN_EXTRAS)]'
	touch $@

$(VENV)/test.stamp: $(VENV)/run.stamp
	$(BIN)/python -m pip install --quiet --editable '.[$(TEST_EXTRAS)]'
	touch $@
