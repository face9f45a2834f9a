"""The PyTorch samples of the guide and the README."""

import contextlib

import torch
from torch.nn.parallel import DistributedDataParallel as DDP

from guides import samples_in
from ranks import assert_same_on_all, flat, mlp, on_ranks, train


@on_ranks(2)
def test_the_guide_compresses_in_both_ways_and_resumes(tmp_path):
    wrapping, hooking, counting, saving = samples_in("pytorch.md")
    names = {"torch": torch, "model": mlp(100), "ddp_model": DDP(mlp(100))}
    exec(wrapping + hooking, names)
    train(names["model"], names["optimizer"], 3)
    train(names["ddp_model"], torch.optim.SGD(names["ddp_model"].parameters(), 0.01), 3)
    before = flat(names["model"])
    with contextlib.chdir(tmp_path):
        exec(counting + saving, names)
    assert names["saving"] > 10
    assert names["hook"].stats()["steps"] == 3
    assert torch.equal(flat(names["model"]), before)


@on_ranks(2)
def test_the_readmes_line_keeps_the_ranks_together():
    model = mlp()
    names = {"model": model, "optimizer": torch.optim.SGD(model.parameters(), 0.01)}
    exec(samples_in("../README.md")[0], names)
    train(model, names["optimizer"], 3)
    assert_same_on_all(flat(model))
