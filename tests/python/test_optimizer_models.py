"""DistributedOptimizer on unusual parameters and optimizers."""

import pytest
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel as DDP
from torch.testing import assert_close

from econtrol.torch import DistributedOptimizer
from optimizers import STYLES, UPDATES, Tied, sgd, wrapped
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
@on_ranks(2)
def test_tied_frozen_unfrozen_and_unused_weights(style):
    model = Tied()
    optimizer = wrapped(model, **{"compressor": "topk:20%", **style})
    head, unused = flat(model.head), flat(model.unused)
    train(model, optimizer, 4)
    assert torch.equal(flat(model.head), head)
    model.head.requires_grad_(True)
    train(model, optimizer, 4)
    model.first.requires_grad_(False)
    first, second = flat(model.first), flat(model.second)
    train(model, optimizer, 8)
    assert torch.equal(flat(model.first), first)
    assert torch.equal(flat(model.unused), unused)
    assert not torch.equal(flat(model.head), head)
    assert not torch.equal(flat(model.second), second)
    assert model.second.weight is model.first.weight
    model.head.requires_grad_(False)
    optimizer.zero_grad(set_to_none=False)
    optimizer.step()
    assert_same_on_all(flat(model))
    resumed = Tied()
    wrapped(resumed, **{"compressor": "topk:20%", **style}).load_state_dict(optimizer.state_dict())


@pytest.mark.parametrize("style", STYLES, ids=str)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64])
@on_ranks(2)
def test_types_and_channels_last(style, dtype):
    def make():
        layers = nn.Unflatten(1, (2, 2, 2)), nn.Conv2d(2, 3, 2), nn.Flatten(), nn.Linear(3, 1)
        return nn.Sequential(*layers).to(dtype, memory_format=torch.channels_last)

    model, dense = same_everywhere(make), DDP(same_everywhere(make))
    train(model, DistributedOptimizer(sgd(model), model, compressor="none", **style), 5)
    train(dense, sgd(dense), 5)
    assert_close(flat(model), flat(dense), atol=0.02 if dtype == torch.bfloat16 else 1e-5, rtol=0)
    assert model[1].weight.is_contiguous(memory_format=torch.channels_last)


@on_ranks(2)
def test_sparse_gradients_closures_and_lbfgs():
    table = nn.Embedding(9, 4, sparse=True)
    optimizer = DistributedOptimizer(
        torch.optim.SparseAdam(table.parameters(), 0.1), table, compressor="topk:25%"
    )
    train(table, optimizer, 60, lambda model, step: model(torch.tensor([step % 2])).square().sum())
    assert table.weight[:2].abs().max() < 0.5

    model = mlp()
    optimizer = DistributedOptimizer(
        torch.optim.LBFGS(model.parameters(), line_search_fn="strong_wolfe"),
        model,
        compressor="none",
    )

    def closure():
        optimizer.zero_grad()
        loss = loss_at(model, 0, rank=0)
        loss.backward()
        return loss

    assert optimizer.step(closure) > 20 * loss_at(model.eval(), 0, rank=0)


@on_ranks(2)
def test_a_large_bfloat16_update_loses_what_is_sent_and_no_more():
    model = same_everywhere(lambda: nn.Linear(600, 500, bias=False, dtype=torch.bfloat16))
    nn.init.zeros_(model.weight)
    inner = torch.optim.SGD(model.parameters(), 1)
    optimizer = DistributedOptimizer(inner, model, compressor="topk:25%", beta=0, **UPDATES)
    for step in range(4):
        model.weight.grad = torch.full_like(model.weight, step == 0)
        optimizer.step()
    assert model.weight.eq(-1).all()
