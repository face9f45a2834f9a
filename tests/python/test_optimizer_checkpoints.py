"""Saving and resuming DistributedOptimizer."""

import os

import pytest
import torch
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.state_dict import get_state_dict
from torch.nn.parallel import DistributedDataParallel as DDP
from torch.testing import assert_close

import econtrol
from econtrol.torch import DistributedOptimizer
from optimizers import SMALL, STYLES, with_batch_norm, wrapped
from ranks import (
    assert_same_on_all,
    flat,
    from_first_rank,
    mlp,
    on_ranks,
    through_a_file,
    train,
)


@pytest.mark.parametrize(
    "style",
    [*STYLES, {"local_steps": 3, "compressor": "randk:30%"}, {"local_steps": 3, **SMALL}],
    ids=str,
)
@on_ranks(2, 3)
def test_it_resumes_exactly_in_either_order(style):
    model = with_batch_norm()
    optimizer = wrapped(model, **style)
    train(model, optimizer, 4)
    saved = [model.state_dict(), optimizer.state_dict()]
    saved = [through_a_file(saved), through_a_file(saved)]
    train(model, optimizer, range(4, 9))
    for states, order in zip(saved, ([0, 1], [1, 0]), strict=True):
        resumed = with_batch_norm()
        parts = resumed, wrapped(resumed, **style)
        for i in order:
            parts[i].load_state_dict(states[i])
        train(*parts, range(4, 9))
        assert_close(resumed.state_dict(), model.state_dict(), atol=0, rtol=0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("style", STYLES, ids=str)
@on_ranks(3)
def test_the_first_ranks_checkpoint_serves_all(style):
    model = mlp()
    optimizer = wrapped(model, **style)
    train(model, optimizer, 5)
    optimizer.load_state_dict(from_first_rank(optimizer.state_dict()))
    train(model, optimizer, 5)
    assert_same_on_all(flat(model))
    other = mlp(25)
    with pytest.raises(econtrol.Error, match=r"'0.bias': \[24\] torch.float32 there, \[25\]"):
        wrapped(other, **style).load_state_dict(optimizer.state_dict())


@on_ranks(2)
def test_distributed_checkpoint_is_refused_before_it_changes_anything():
    model = mlp()
    optimizer = DistributedOptimizer(torch.optim.SGD(model.parameters(), 0.1), model)
    hook = econtrol.torch.register(DDP(mlp()))
    for save in (
        lambda: get_state_dict(model, optimizer),
        lambda: dcp.save({"optimizer": optimizer}, checkpoint_id=os.devnull),
        lambda: dcp.save({"hook": hook}, checkpoint_id=os.devnull),
    ):
        with pytest.raises(econtrol.Error, match="give it the model alone"):
            save()
    assert optimizer.stats()["steps"] == 0
