"""Lightning's and torch's stock parts, on CQL and on a min-max objective."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from pytorch_lightning import Callback, Trainer
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

import offline_rl
from offline_rl.config.composing import compose
from tests.helpers import constant, drift_log, drift_value, evaluate, learn, task

CALLBACKS, LOGGERS = "pytorch_lightning.callbacks", "pytorch_lightning.loggers"
LOG = drift_log(noise=0, episodes=80)
COMMON = ["model=mlp", "dataset.episodes=10", "truth.enabled=false", "hydra.run.dir=run"]
both = pytest.mark.parametrize(
    ("arguments", "loss"),
    [
        (["algorithm=cql", "dataset=pendulum", *COMMON], "conservative_loss"),
        (["algorithm=bestdice", "dataset=cartpole", *COMMON], "lagrangian_loss"),
    ],
    ids=["cql", "bestdice"],
)


def result():
    return json.loads(Path("run/result.json").read_text())


@pytest.mark.long
@both
def test_stock_checkpoints_monitors_and_loggers(cli, client, arguments, loss):
    status, _, err = cli(
        *arguments,
        "solver.steps=200",
        f"+callbacks.keep._target_={CALLBACKS}.ModelCheckpoint",
        *("+callbacks.keep.every_n_train_steps=70", "+callbacks.keep.save_top_k=-1"),
        f"+callbacks.best._target_={CALLBACKS}.ModelCheckpoint",
        *("+callbacks.best.monitor=estimate", "+callbacks.best.dirpath=best"),
        f"+callbacks.rate._target_={CALLBACKS}.LearningRateMonitor",
        f"+logger.csv._target_={LOGGERS}.CSVLogger",
        *(f"+logger.board._target_={LOGGERS}.TensorBoardLogger", "+logger.board.save_dir=board"),
    )
    assert (status, err) == (0, "")
    saved = [torch.load(file, weights_only=True) for file in sorted(Path("run").rglob("*.ckpt"))]
    assert [state["global_step"] for state in saved] == [70, 140]
    assert not torch.equal(*(state["state_dict"]["critic.network.weights.0"] for state in saved))
    assert len(list(Path("best").iterdir())) == 1
    table = pd.read_csv(next(Path("run").rglob("metrics.csv")))
    assert table.dropna(subset="estimate").step.tolist() == [50, 100, 150, 200]
    rates = table["lr-Adam/critic"].dropna()
    assert rates.is_monotonic_decreasing and rates.iloc[-1] < 0.01 * rates.iloc[0]
    events = EventAccumulator(str(next(Path("board").rglob("events.*")))).Reload()
    assert events.Scalars(loss)[-1].value == pytest.approx(table[loss].dropna().iloc[-1])
    run_id = result()["mlflow_run_id"]
    assert client.get_run(run_id).data.metrics[loss] == pytest.approx(table[loss].dropna().iloc[-1])
    assert len(client.get_metric_history(run_id, "lr-Adam/critic")) == len(rates)
    watched = result()["estimate"]
    cli(*arguments, "solver.steps=200")
    assert result()["estimate"] == watched


@pytest.mark.long
@both
def test_early_stopping_ends_a_run(cli, arguments, loss):
    stop = [f"+callbacks.stop._target_={CALLBACKS}.EarlyStopping", f"+callbacks.stop.monitor={loss}"]
    cli(*arguments, "solver.steps=1000", *stop, "+callbacks.stop.min_delta=1e9", "+callbacks.stop.patience=2")
    assert result()["settings"]["solver.steps"] == 150


@both
def test_a_missing_monitor_lists_those_that_exist(cli, arguments, loss):
    status, _, err = cli(
        *arguments, "callbacks=early_stopping", "callbacks.early_stopping.monitor=true_value"
    )
    assert status == 1
    assert loss in err


class Spy(Callback):
    def __init__(self):
        self.steps, self.rates, self.norms = [], [], []

    def on_train_batch_end(self, trainer, module, *_):
        self.steps.append(trainer.global_step)
        self.optimizer = trainer.optimizers[0]
        self.rates.append(self.optimizer.param_groups[0]["lr"])
        self.norms.append(
            float(nn.utils.get_total_norm([p.grad for p in module.parameters() if p.requires_grad]))
        )


def spied(steps=20, **settings):
    spy = Spy()
    learn(LOG, "cql", solver__steps=steps, solver__learning_rate=0.01, callbacks__spy=spy, **settings)
    return spy


def test_global_step_counts_updates_and_trainer_keys_take_effect():
    assert spied().steps == list(range(1, 21))
    assert min(spied().norms) > 0.002
    assert max(spied(trainer__gradient_clip_val=0.001).norms) == pytest.approx(0.001, rel=1e-2)


def test_schedulers():
    assert spied(scheduler="constant").rates == [0.01] * 20
    assert spied().rates[-1] == pytest.approx(1e-5)
    assert spied(scheduler__final_share=0.5).rates[-1] == 0.005
    torch_s = "torch.optim.lr_scheduler"
    stepped = spied(scheduler={"_target_": f"{torch_s}.StepLR", "step_size": 10}).rates
    assert stepped[8:10] == pytest.approx([0.01, 0.001])
    assert spied(scheduler={"_target_": f"{torch_s}.CosineAnnealingLR"}).rates[9] == pytest.approx(0.005)
    plateau = {
        "_target_": f"{torch_s}.ReduceLROnPlateau",
        "patience": 0,
        "threshold": 1e9,
        "threshold_mode": "abs",
    }
    assert spied(150, scheduler=plateau).rates[-1] == pytest.approx(0.001)


@pytest.mark.parametrize("name", ["RAdam", "SGD", "RMSprop"])
def test_another_optimiser_gets_none_of_the_default_s_keys(name):
    optimizer = spied(**{"optimizer._target_": f"torch.optim.{name}"}).optimizer
    assert type(optimizer) is getattr(torch.optim, name)
    assert optimizer.defaults | {"lr": 0} == type(optimizer)([torch.zeros(1)]).defaults | {"lr": 0}


@pytest.mark.long
@pytest.mark.parametrize("settings", [{"optimizer": "radam"}, {"network": "layer_norm"}], ids=str)
def test_radam_and_layer_norm_reach_known_answers(settings):
    policy = learn(LOG, "cql", 0.5, solver__steps=1500, algorithm__alpha=0.1, **settings).policy
    assert policy(np.array([[-0.5], [0.0], [0.95]])).argmax(axis=1).tolist() == [1, 1, 0]
    found = evaluate(LOG, constant(0.2, 0.8), "mql", 0.5, model="mlp", solver__steps=1500, **settings)
    wanted = drift_value(LOG, 0, 0.8, gamma=0.5)
    assert found.metrics["estimate_before_last_layer"] == pytest.approx(wanted, abs=0.04)
    assert found.estimate == pytest.approx(wanted, abs=0.02)


def test_a_plain_trainer_trains_an_objective():
    spec = compose({"algorithm": "fqe", "gamma": 0.5, "model": "mlp", "solver.steps": 500})
    data, target = offline_rl.load_dataset(LOG).transitions, offline_rl.load_policy(constant(0.2, 0.8))
    objective = spec.algorithm.objective(offline_rl.Problem.of(spec, data, target))
    Trainer(max_steps=500, logger=False, enable_checkpointing=False, accelerator="cpu").fit(objective)
    assert objective.measure()["estimate"] == pytest.approx(drift_value(LOG, 0, 0.8, gamma=0.5), abs=0.04)


class Stateful(nn.Sequential):
    def __init__(self, inputs, outputs, width):
        layers = nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.Dropout(0.1), nn.Tanh()
        super().__init__(*layers, nn.Linear(width, outputs))


@pytest.mark.long
@pytest.mark.parametrize("name", ["cartpole", "pendulum"])
def test_a_policy_with_any_network_opens_where_its_class_is_unknown(name, client):
    dataset = task(name, episodes=5, horizon=40)[0]
    settings = {"network": {"_target_": Stateful, "width": 7}, "solver.steps": 60, "truth.episodes": 2}
    trained = offline_rl.learn(dataset, "cql", settings=settings).policy
    offline_rl.learn(dataset, "cql", settings=settings, output="run")
    assert {file.suffix for file in Path("run/policy").iterdir()} == {".json", ".safetensors", ".onnx"}
    np.save("states.npy", states := dataset.transitions.obs)
    act = "np.save('found.npy', o.load_policy('run/policy', greedy=True)(np.load('states.npy')))"
    subprocess.run([sys.executable, "-c", f"import numpy as np, offline_rl as o; {act}"], check=True)
    assert np.load("found.npy") == pytest.approx(trained.as_greedy()(states), abs=1e-5)
    exported = offline_rl.load_policy("run/policy.onnx", dataset)
    assert exported(states) == pytest.approx(trained.as_greedy()(states), abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network._target_": "torch.nn.Linear", "network.width": 3}, "width"),
        ({"network._target_": "torch.nn.Identity"}, "must map shape"),
        ({"network._target_": "torch.nn.Linear", "model.hidden": [4]}, "model.hidden has no effect"),
        ({"optimizer._target_": "torch.optim.SGD", "optimizer.eps": 1}, "eps"),
        ({"scheduler._target_": "torch.optim.lr_scheduler.StepLR"}, "step_size"),
        ({"scheduler.final_share": 2}, "between 0 and 1"),
        ({"callbacks.odd._target_": "builtins.dict"}, "must make a Callback"),
    ],
    ids=str,
)
def test_a_wrong_part_is_named(settings, message):
    with pytest.raises(offline_rl.InputError, match=message):
        learn(LOG, "cql", solver__steps=2, **settings)
