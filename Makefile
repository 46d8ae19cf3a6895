BIN := .venv/bin
# READTHEDOCS is minerl's own switch for not running Gradle when it is installed.
INSTALL := READTHEDOCS=1 $(BIN)/python -m pip install --quiet
RUNS := .venv/.runs
TESTS := .venv/.tests
TINY_JOB := minerl-agent run --config smoke --backend sim --episodes 1
IMPORTS := python -c "import tensorflow, minerl"

.PHONY: run test lint lint-scripts setup constraints settings-page check-kills check-environment check-image

run: $(RUNS)
	$(BIN)/minerl-agent run --config quick --backend sim

test: $(TESTS)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: $(TESTS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Apart from `lint`, since neither tool's makers publish it on PyPI.
lint-scripts:
	shellcheck --external-sources --source-path=SCRIPTDIR utility/*.sh minerl_agent/aicrowd/launcher/*.sh .ci/run
	hadolint Dockerfile

setup: $(TESTS)

$(RUNS): pyproject.toml constraints.txt
	sh utility/make_venv.sh .venv
	$(INSTALL) --constraint constraints.txt --editable .
	touch $@

$(TESTS): $(RUNS) .venv/minerl-0.2.9/minerl .venv/minerl-0.3.7/minerl .venv/mlagents-envs/mlagents_envs
	$(INSTALL) --constraint constraints.txt --editable '.[dev]'
	$(INSTALL) --no-deps minerl==0.4.4
	touch $@

# The older releases, which tests put on the import path of a child process.
.venv/minerl-%/minerl: | $(RUNS)
	$(INSTALL) --no-deps --target .venv/minerl-$* minerl==$*

# Unity's own classes, on the protobuf that they were made for. A test has them read our .demo files.
.venv/mlagents-envs/mlagents_envs: | $(RUNS)
	$(INSTALL) --no-deps --target .venv/mlagents-envs mlagents-envs==0.28.0 protobuf==3.20.3

# Pins whatever .venv now holds.
constraints:
	$(BIN)/python -m pip list --format=freeze --exclude-editable --exclude pip > constraints.txt

# The manual's page of settings comes from their docstrings.
settings-page: $(RUNS)
	$(BIN)/python -m minerl_agent.configuration.meanings > docs/reference/settings.md

check-kills: $(TESTS)
	$(BIN)/pytest -m kills -s

# Builds environment.yml in a temporary folder, and runs a tiny job in it.
check-environment:
	set -e; folder=$$(mktemp -d); trap 'rm -rf "$$folder"' EXIT; \
	READTHEDOCS=1 micromamba create --yes --prefix "$$folder/env" --file environment.yml; \
	PATH="$$folder/env/bin:$$PATH"; cd "$$folder"; javac -version; $(IMPORTS); $(TINY_JOB)

# The same for the image, without Minecraft or a Docker engine. BUILD_FLAGS go to buildah.
check-image:
	buildah bud --isolation chroot --build-arg BUILD_MINECRAFT=0 $(BUILD_FLAGS) --tag minerl-mlagents-check .
	set -e; container=$$(buildah from minerl-mlagents-check); trap 'buildah rm "$$container"' EXIT; \
	buildah run --isolation chroot "$$container" -- sh -ec \
		'test "$$(id -u)" = 1001; xvfb-run -a xrandr; javac -version; $(IMPORTS); $(TINY_JOB)'
