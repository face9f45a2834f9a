"""What DistributedOptimizer computes, and how well it trains."""

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel as DDP
from torch.testing import assert_close

from econtrol.torch import DistributedOptimizer
from optimizers import SMALL, STYLES, UPDATES, sgd, wrapped
from ranks import (
    assert_same_on_all,
    flat,
    loss_at,
    mlp,
    on_ranks,
    same_everywhere,
    train,
)


@pytest.mark.parametrize("style", STYLES, ids=str)
@on_ranks(2, 3)
def test_without_compression_it_is_ddp(style):
    """With groups, a scheduler and accumulation."""

    def run(model, wrap):
        groups = [
            {"params": [*model.parameters()][:2], "lr": 0.1},
            {"params": [*model.parameters()][2:]},
        ]
        optimizer = wrap(torch.optim.SGD(groups, 0.03, momentum=0.9, weight_decay=0.01))
        scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 2, 0.5)
        for step in range(8):
            optimizer.zero_grad()
            loss_at(model, step).backward()
            loss_at(model, step + 50).backward()
            optimizer.step()
            scheduler.step()
        return flat(model)

    model = mlp()
    found = run(model, lambda inner: DistributedOptimizer(inner, model, compressor="none", **style))
    assert_same_on_all(found)
    assert_close(found, run(DDP(mlp()), lambda inner: inner))


@pytest.mark.parametrize("method", ["ec", "damped", "econtrol"])
@pytest.mark.parametrize(("look_ahead", "local_steps"), [(True, 1), (False, 1), (True, 3)])
@on_ranks(2)
def test_it_follows_the_rule_written_out(method, look_ahead, local_steps):
    model, size = mlp(4), dist.get_world_size()
    options = {**UPDATES, "look_ahead": look_ahead, "local_steps": local_steps}
    train(
        model,
        DistributedOptimizer(sgd(model), model, method, "topk:25%", **options),
        4 * local_steps,
    )

    twins = [mlp(4).double() for _ in range(size)]
    optimizers, x = [sgd(twin) for twin in twins], flat(twins[0]).double()
    e, h = torch.zeros(2, size, x.numel(), dtype=torch.float64)
    keep = -(-x.numel() // 4)
    delta = keep / x.numel()
    eta, beta = {"ec": (1, 0), "damped": (1, delta), "econtrol": (delta, 1)}[method]
    for turn in range(4):
        direction = 0
        for i, twin in enumerate(twins):
            start = x - e[i] * look_ahead
            nn.utils.vector_to_parameters(start.clone(), twin.parameters())
            steps = range(turn * local_steps, (turn + 1) * local_steps)
            train(twin, optimizers[i], steps, lambda model, step, i=i: loss_at(model, step, i))
            u = start - nn.utils.parameters_to_vector(twin.parameters()).detach() - h[i]
            m = eta * e[i] + u
            if turn > 0 or method != "econtrol":
                m = m * (m.abs() >= m.abs().topk(keep).values[-1])
            direction += (h[i] + m) / size
            e[i] += u - m
            h[i] += beta * m
        x = x - direction
    assert_close(flat(model), x.float())


@on_ranks(3)
def test_it_trains_as_well_as_ddp_with_few_bytes():
    model, dense = mlp(128), DDP(mlp(128))
    optimizer = DistributedOptimizer(torch.optim.AdamW(model.parameters(), 0.002), model, **SMALL)
    for each, stepper in (
        (model, optimizer),
        (dense, torch.optim.AdamW(dense.parameters(), 0.002)),
    ):
        train(each, stepper, 150)
    with torch.no_grad():
        ours, theirs = (
            sum(loss_at(each, 999, rank) for rank in range(3)) for each in (model, dense.module)
        )
    assert ours < 2 * theirs < 0.05
    assert optimizer.stats()["bytes_dense"] > 90 * optimizer.stats()["bytes_sent"]


@on_ranks(3)
def test_the_default_keeps_adams_quality_when_each_rank_has_one_class():
    def rows(kind, seed):
        centre = torch.randn(200, generator=torch.Generator().manual_seed(kind)) / 8
        noise = torch.randn(32, 200, generator=torch.Generator().manual_seed(10 + 3 * seed + kind))
        return 1 + centre + noise, torch.full([32], kind)

    def loss(model, step, kind=None):
        inputs, labels = rows(dist.get_rank() if kind is None else kind, step)
        return nn.functional.cross_entropy(model(inputs), labels)

    def make():
        return nn.Sequential(nn.Linear(200, 256), nn.Tanh(), nn.Linear(256, 3))

    model, dense = same_everywhere(make), DDP(same_everywhere(make))
    optimizer = DistributedOptimizer(torch.optim.AdamW(model.parameters(), 5e-4), model)
    train(model, optimizer, 150, loss)
    train(dense, torch.optim.AdamW(dense.parameters(), 5e-4), 150, loss)
    with torch.no_grad():
        ours, theirs = (
            sum(loss(each, 999 + i, i % 3) for i in range(60)) / 60
            for each in (model, dense.module)
        )
    assert ours < 1.05 * theirs < 0.6
    assert optimizer.stats()["bytes_dense"] >= 100 * optimizer.stats()["bytes_sent"]


@pytest.mark.parametrize(("width", "least"), [(96, 20), (256, 100)])
@on_ranks(2)
def test_a_small_convolution_gets_more_bytes(width, least):
    model = nn.Conv2d(width, width, 3)
    optimizer = wrapped(model)
    train(model, optimizer, 30, lambda model, _: model(torch.randn(1, width, 3, 3)).square().mean())
    assert least <= optimizer.stats()["bytes_dense"] / optimizer.stats()["bytes_sent"] < 1.1 * least


@pytest.mark.parametrize("method", ["ec", "damped", "econtrol"])
@on_ranks(2)
def test_a_drop_of_the_learning_rate_brings_no_overshoot(method):
    """The gradient is constant, so h is an old step. Unscaled, it would go on at that pace."""
    model = same_everywhere(lambda: nn.Linear(200, 1, bias=False))
    optimizer = DistributedOptimizer(
        torch.optim.SGD(model.parameters(), 0.01), model, method, "topk:5%", **UPDATES
    )
    slopes, start = torch.linspace(1, 2, 200), flat(model)
    train(model, optimizer, 300, lambda model, _: model(slopes).sum())
    lag = (flat(model) - (start - 3 * slopes)).abs().max()
    optimizer.param_groups[0]["lr"] = 1e-4
    for step in range(1, 40):
        train(model, optimizer, 1, lambda model, _: model(slopes).sum())
        assert (flat(model) - (start - (3 + 1e-4 * step) * slopes)).abs().max() < 1.1 * lag + 0.005
