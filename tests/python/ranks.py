"""Runs a test's body on real Gloo processes, which are started once and talk over loopback."""

import copy
import datetime
import functools
import importlib
import inspect
import io
import multiprocessing
import os
import tempfile
import traceback

import pytest
import torch
import torch.distributed as dist
from torch import nn

SECONDS = 90
_crews = {}


def _serve(rank, size, folder, pipe):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    dist.init_process_group(
        "gloo", f"file://{folder}/store", datetime.timedelta(seconds=SECONDS), size, rank
    )
    for module, name, arguments in iter(pipe.recv, None):
        try:
            torch.manual_seed(rank)
            getattr(importlib.import_module(module), name).body(**arguments)
            pipe.send(None)
        except BaseException:
            pipe.send(f"rank {rank}: {traceback.format_exc()}")


class _Crew:
    def __init__(self, size):
        context = multiprocessing.get_context("spawn")
        self.folder = tempfile.TemporaryDirectory()
        self.pipes, theirs = zip(*(context.Pipe() for _ in range(size)), strict=True)
        self.processes = [
            context.Process(target=_serve, args=(rank, size, self.folder.name, pipe), daemon=True)
            for rank, pipe in enumerate(theirs)
        ]
        for process in self.processes:
            process.start()

    def run(self, *task):
        """The first failure, or None."""
        waiting = list(self.pipes)
        for pipe in waiting:
            pipe.send(task)
        while waiting:
            ready = multiprocessing.connection.wait(waiting, SECONDS)
            if failure := ready[0].recv() if ready else "the ranks hang":
                return failure
            waiting.remove(ready[0])
        return None


def on_ranks(*sizes):
    def decorate(body):
        @functools.wraps(body)
        def test(size, **arguments):
            if size not in _crews:
                _crews[size] = _Crew(size)
            if failure := _crews[size].run(body.__module__, body.__name__, arguments):
                for process in _crews.pop(size).processes:
                    process.kill()
                pytest.fail(failure, pytrace=False)

        names = ["size", *inspect.signature(body).parameters]
        test.__signature__ = inspect.Signature(
            [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
        )
        test.body = body
        return pytest.mark.parametrize("size", sizes)(test)

    return decorate


def same_everywhere(make):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return make()


def mlp(width=24, depth=2):
    def make():
        hidden = [part for _ in range(depth - 1) for part in (nn.Linear(width, width), nn.Tanh())]
        return nn.Sequential(nn.Linear(8, width), nn.Tanh(), *hidden, nn.Linear(width, 1))

    return same_everywhere(make)


def loss_at(model, step, rank=None):
    """The ranks' inputs differ, and one function gives all targets."""
    rank = dist.get_rank() if rank is None else rank
    x = torch.randn(16, 8, generator=torch.Generator().manual_seed(100 * step + rank)) + rank / 2
    x = x.to(next(model.parameters()).dtype)
    return (model(x).squeeze(1) - x[:, :4].mean(1)).square().mean()


def train(model, optimizer, steps, loss=loss_at):
    for step in steps if isinstance(steps, range) else range(steps):
        optimizer.zero_grad()
        loss(model, step).backward()
        optimizer.step()


def flat(model):
    return torch.cat([each.detach().reshape(-1).float() for each in model.parameters()])


def gathered(tensor):
    copies = [torch.empty_like(tensor) for _ in range(dist.get_world_size())]
    dist.all_gather(copies, tensor.contiguous())
    return copies


def assert_same_on_all(tensor):
    assert all(torch.equal(tensor, other) for other in gathered(tensor))


def through_a_file(state):
    file = io.BytesIO()
    torch.save(state, file)
    file.seek(0)
    return torch.load(file, weights_only=True)


def from_first_rank(state):
    states = [copy.deepcopy(state)]
    dist.broadcast_object_list(states)
    return states[0]
