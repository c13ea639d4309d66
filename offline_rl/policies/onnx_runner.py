"""A policy in an ONNX file."""

import glob
import json
from pathlib import Path
from typing import Any

import numpy as np

from offline_rl.core.arrays import Array
from offline_rl.core.digests import digest, digest_files
from offline_rl.core.errors import InputError, blame
from offline_rl.data.spaces import Label, Labels, Space
from offline_rl.policies.base import Policy
from offline_rl.policies.query import column_labels

ACTIONS_PROPERTY = "offline_rl.actions"
INPUT_TYPES = {"tensor(double)": np.float64, "tensor(int64)": np.int64, "tensor(string)": np.str_}


def open_session(model: Path | bytes) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class OnnxPolicy(Policy):
    """Feeds raw observations to the model's one input, and reads its first output."""

    def __init__(
        self, path: Path, space: Space, actions: tuple[Label, ...] | None, output: str | None
    ) -> None:
        with blame(path):
            self._session = open_session(path)
            stored = self._session.get_modelmeta().custom_metadata_map.get(ACTIONS_PROPERTY)
            self.actions = actions or (stored and tuple(json.loads(stored))) or None
        if len(self._session.get_inputs()) != 1:
            raise InputError(f"{path} must have one input: the observations.")
        self._space, self._output = space, output
        weights = path.parent.glob(f"{glob.escape(path.name)}.data")
        self.name, self.digest = str(path), digest(digest_files([path, *weights]), actions, output)

    def __call__(self, observations: Array, rng: np.random.Generator | None = None) -> Array:
        (wanted,) = self._session.get_inputs()
        batch: Array = np.asarray(observations).astype(INPUT_TYPES.get(wanted.type, np.float32))
        if batch.ndim < len(wanted.shape):
            batch = batch[:, None]
        # Exports often fix the batch size at 1.
        parts = batch[:, None] if wanted.shape and wanted.shape[0] == 1 else [batch]
        with blame(f"Policy {self.name}"):
            results = [self._session.run(None, {wanted.name: part})[0] for part in parts]
            output = np.concatenate([np.atleast_1d(result) for result in results]).reshape(len(batch), -1)
        return self._probabilities(output, self._space) if isinstance(self._space, Labels) else output

    def _probabilities(self, output: Array, space: Labels) -> Array:
        count = len(column_labels(self, space))
        kind = self._output or ("actions" if output.shape[1] == 1 else "probabilities")
        if kind == "probabilities":
            if (output < 0).any() or np.abs(output.sum(axis=1) - 1).max() > 1e-3:
                raise InputError(
                    f"Policy {self.name} does not output probabilities. If they are Q-values or "
                    "logits and the highest is taken, set policy.output=scores."
                )
            return output
        if kind == "scores":
            return np.asarray(np.eye(output.shape[1])[output.argmax(axis=1)])
        if output.shape[1] != 1 or not np.isin(output, np.arange(count)).all():
            raise InputError(f"Policy {self.name} must output one index below {count}; see policy.actions.")
        return np.asarray(np.eye(count)[output[:, 0].astype(int)])
