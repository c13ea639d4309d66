import copy

import pytest
import torch

from offline_rl.training.adam import Adam


def optimizer_of(kind, parameters):
    groups = [{"params": parameters[:2], "lr": 0.1}, {"params": parameters[2:], "lr": 0.01}]
    return kind(groups, betas=(0.9, 0.99), eps=1e-12)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("private_kernel", [True, False])
def test_our_adam_takes_torchs_steps_and_resumes_from_its_state(dtype, private_kernel, monkeypatch):
    if not private_kernel:
        monkeypatch.delattr(torch, "_fused_adam_")
    torch.manual_seed(0)
    theirs = [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in ((3, 4), (), (2, 5))]
    ours = copy.deepcopy(theirs)
    plain, lean = optimizer_of(torch.optim.Adam, theirs), optimizer_of(Adam, ours)
    for step in range(10):
        # Transposed, since the fused kernel reads memory in order.
        gradients = [torch.randn(p.shape[::-1], dtype=dtype).t() for p in theirs]
        for parameter, gradient in zip(theirs + ours, gradients * 2, strict=True):
            parameter.grad = gradient
        plain.step()
        lean.step()
        if step == 4:
            lean = optimizer_of(Adam, ours)
            lean.load_state_dict(copy.deepcopy(plain.state_dict()))
    torch.testing.assert_close(ours, theirs)
