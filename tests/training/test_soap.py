import torch

from offline_rl.training.soap import Soap


def remaining_loss(optimizer_class):
    """Least squares whose inputs are strongly correlated, so that no scaling of the axes helps."""
    generator = torch.Generator().manual_seed(0)
    rotation = torch.linalg.qr(torch.randn(12, 12, generator=generator)).Q
    inputs = torch.randn(200, 12, generator=generator) * torch.logspace(0, -2, 12) @ rotation
    targets = inputs @ torch.randn(12, 4, generator=generator)
    weight = torch.zeros(12, 4, requires_grad=True)
    optimizer = optimizer_class([weight], lr=0.05, weight_decay=0)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 400)
    for _ in range(400):
        optimizer.zero_grad()
        (loss := (inputs @ weight - targets).square().mean()).backward()
        optimizer.step()
        schedule.step()
    return loss.item()


def test_it_solves_an_ill_conditioned_regression_that_adam_does_not():
    assert remaining_loss(Soap) < remaining_loss(torch.optim.Adam) / 20
