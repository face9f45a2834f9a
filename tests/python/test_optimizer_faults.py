"""Overflows, slips and refusals of DistributedOptimizer."""

import collections

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import fully_shard
from torch.nn.parallel import DistributedDataParallel as DDP
from torch.testing import assert_close

import econtrol
from econtrol.torch import DistributedOptimizer
from optimizers import STYLES, UPDATES, Tied, sgd, with_batch_norm, wrapped
from ranks import (
    flat,
    loss_at,
    mlp,
    on_ranks,
    train,
)


@on_ranks(2)
def test_slips_with_the_wrapped_optimizer():
    model = mlp()
    optimizer = wrapped(model, local_steps=2)
    with pytest.raises(econtrol.Error, match="not on the optimizer that it wraps"):
        optimizer.optimizer.step()
    train(model, optimizer, 2)
    state = optimizer.state_dict()
    optimizer.state = collections.defaultdict(dict)
    assert not optimizer.optimizer.state
    optimizer = wrapped(model, local_steps=2)
    if dist.get_rank() == 0:
        optimizer.load_state_dict(state)
    with pytest.raises(econtrol.Error, match="load a checkpoint on all"):
        train(model, optimizer, 2)


@pytest.mark.parametrize("style", STYLES, ids=str)
@pytest.mark.parametrize("clips", [False, True])
@on_ranks(2, 3)
def test_an_overflow_on_one_rank_skips_the_step_and_lowers_every_scale(style, clips):
    def run(steps, scaler):
        model = mlp()
        optimizer = wrapped(model, **style)
        for step in steps:
            optimizer.zero_grad()
            factor = torch.inf if (step, dist.get_rank()) == (2, 1) else 1
            scaler.scale(factor * loss_at(model, step)).backward()
            if clips:
                scaler.unscale_(optimizer)
                nn.utils.clip_grad_norm_(model.parameters(), 0.5)
            scaler.step(optimizer)
            scaler.update()
        return flat(model), optimizer.stats()["skipped_steps"]

    scaler = torch.amp.GradScaler("cpu", 1024)
    weights, skipped = run(range(6), scaler)
    assert (scaler.get_scale(), skipped) == (512, 1)
    assert_close(weights, run([0, 1, 3, 4, 5], torch.amp.GradScaler(enabled=False))[0])


@on_ranks(2)
def test_nan_without_a_scaler_spoils_neither_state_nor_buffers():
    model = with_batch_norm()
    optimizer = wrapped(model)
    model(torch.full((4, 8), torch.nan if dist.get_rank() else 1.0)).sum().backward()
    with pytest.warns(UserWarning, match="skipped"):
        optimizer.step()
    train(model, optimizer, 3)
    assert all(each.isfinite().all() for each in model.state_dict().values())


@on_ranks(2, 3)
def test_ranks_that_disagree_all_get_an_error():
    last = dist.get_rank() == dist.get_world_size() - 1
    with pytest.raises(econtrol.Error, match=r"disagree on parameter '0.weight': \[24, 8\]"):
        wrapped(mlp(24 + last))
    with pytest.raises(econtrol.Error, match="disagree on local_steps"):
        wrapped(mlp(), local_steps=1 + last)
    with pytest.raises(TypeError if last else econtrol.Error, match="unknown option 'etta'"):
        wrapped(mlp(), **({"etta": 1} if last else {}))
    model = Tied()
    optimizer = wrapped(model)
    model.head.requires_grad_(last)
    with pytest.raises(econtrol.Error, match="which parameters are trained"):
        train(model, optimizer, 1)
    model = mlp()
    optimizer = wrapped(model, **UPDATES)
    optimizer.param_groups[0]["eps"] = torch.nan if last else 1e-8
    with pytest.raises(econtrol.Error, match="NaN"):
        train(model, optimizer, 1)


@on_ranks(2)
def test_what_cannot_work_is_refused_by_name():
    for model, cause in (
        (fully_shard(mlp()), "FSDP"),
        (DDP(mlp()), "give the plain model"),
        (nn.LazyLinear(3), "no values yet"),
    ):
        with pytest.raises(econtrol.Error, match=cause):
            wrapped(model)
    with pytest.raises(econtrol.Error, match="none of this model's"):
        DistributedOptimizer(sgd(mlp()), mlp())
    model = mlp()
    older, _ = wrapped(model, **UPDATES), wrapped(model, **UPDATES)
    with pytest.raises(econtrol.Error, match="a newer one"):
        train(model, older, 1)


def test_it_needs_a_process_group():
    with pytest.raises(econtrol.Error, match="init_process_group"):
        wrapped(mlp())
