"""The policies between two networks, each of which can be saved like them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from offline_rl.data.observed import Observed
from offline_rl.policies.network import NetworkPolicy, OnnxGraph, ReluLayers
from offline_rl.policies.onnx_export import INPUT, Graph

SOFTNESS = 0.05
"""Greedy choices are softened by this share of the usual lead, so that like states can be split."""
LOWEST = np.float32(-1e37)


def between(one: NetworkPolicy, other: NetworkPolicy, seen: Observed) -> Callable[[float], NetworkPolicy]:
    """From the ``other``'s share, to the policy of their outputs' weighted mean. Both learned on one log."""
    discrete = one.actions is not None
    factors = [
        1 / (SOFTNESS * _usual_lead(each, seen)) if discrete and each.greedy else 1.0 for each in (one, other)
    ]
    width = one.outputs(seen).shape[1]

    def blend(share: float) -> NetworkPolicy:
        graph, parts = Graph(), list[str]()
        graph.declare_input("FLOAT", "features")
        for side, weight in zip((one, other), (factors[0] * (1 - share), factors[1] * share), strict=True):
            if isinstance(side.network, ReluLayers):
                outputs = graph.perceptron(side.network.layers, INPUT)
            else:
                outputs = graph.embed(side.network.graph, INPUT, f"side{len(parts)}/")
            parts.append(graph.add("Mul", outputs, np.array(weight, np.float32)))
        total = graph.add("Max", graph.add("Add", *parts), np.array(LOWEST))
        network = OnnxGraph(graph.model(total, "outputs", width).SerializeToString())
        return replace(one, network=network, greedy=one.greedy and not discrete)

    return blend


def _usual_lead(policy: NetworkPolicy, seen: Observed) -> float:
    """Of the best action's score over the next. An action that is ruled out lies far below all others."""
    leads = np.diff(np.sort(policy.outputs(seen), axis=1)[:, -2:], axis=1)
    leads = leads[(leads > 0) & (leads < 1e20)]
    return float(leads.mean()) if len(leads) else 1.0
