PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal
export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: demo test test-long lint slurm-check image-check kill-check gpu-check speed peer-losses peer-td3-bc

demo: .venv/.product ## DualDICE on GridWorld, trained through Lightning
	$(BIN)/offline-rl algorithm=dualdice solver=gradient dataset=gridworld

test: .venv/.dev
	$(PYTEST) -m 'not long'

test-long: .venv/.dev ## longer training, and every study and example of the manual
	$(PYTEST) -m long

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

slurm-check: .venv/.dev ## a sweep through a real Slurm into MLflow on PostgreSQL; as root, on Debian
	PATH="$(CURDIR)/$(BIN):$$PATH" bash experiments/slurm_check.sh

image-check: ## builds the Docker image with buildah, and runs it; as root, on Debian
	bash experiments/image_check.sh

kill-check: .venv/.product ## a sweep killed ten times against an undisturbed one
	$(BIN)/python -m experiments.kill_check

gpu-check: .venv/.product ## each family on a GPU: against the CPU, resumed, and timed
	$(BIN)/python -m experiments.gpu_check

speed: .venv/.dev $(patsubst %,.peers/%/.ready,d3rlpy scope_rl jax torchrl)
	$(BIN)/python -m experiments.speed

peer-losses: .peers/d3rlpy/.ready ## the losses of d3rlpy's that the tests compare ours with
	.peers/d3rlpy/bin/python experiments/peer_losses.py

peer-td3-bc: .peers/jax/.ready ## TD3+BC on random HalfCheetah steps, with no code of the package
	.peers/jax/bin/python -m experiments.peer_td3_bc

.venv/.product: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/.dev: .venv/.product
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

# Each peer pins libraries of its own.
PEER_d3rlpy := torch==2.13.0 d3rlpy==2.8.1
PEER_scope_rl := torch==2.13.0 scope-rl==0.2.1 'numpy<2'
PEER_torchrl := torch==2.13.0 torchrl==0.15.0
PEER_jax := jax==0.10.2 optax==0.2.9 'gymnasium[mujoco]==1.4.0' mujoco==4.2.0
.peers/%/.ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet $(PEER_$*)
	touch $@
