"""Slices, the downlink, and the choice of an exchange."""

import pickle

import numpy as np
import pytest
import torch
import torch.distributed as dist
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn
from torch.nn.parallel import DistributedDataParallel as DDP

import econtrol
from econtrol import Client, Server, plan_exchange
from econtrol.torch import DistributedOptimizer, register
from ranks import assert_same_on_all, flat, loss_at, mlp, on_ranks, through_a_file, train

DIM, SLICES = 1001, 3
SHARDED = {"compressor": "topk:20%", "downlink": "topk:25%", "slices": 3}


def members(number):
    """As docs/message-format.md has them."""
    bounds = DIM * np.arange(16 * SLICES + 1) // (16 * SLICES)
    return np.concatenate(
        [np.arange(*bounds[i : i + 2]) for i in range(number, 16 * SLICES, SLICES)]
    )


@pytest.mark.parametrize("number", range(SLICES))
def test_a_slice_is_the_rule_on_its_own_entries_alone(number):
    own, random = members(number), np.random.default_rng(0)
    sliced, plain = Client(DIM, slices=SLICES, slice=number), Client(len(own))
    servers = Server(DIM, 1, slices=SLICES, slice=number), Server(len(own), 1)
    for _ in range(4):
        gradient = random.standard_normal(DIM, np.float32)
        expected, found = np.full((2, DIM), 7, np.float32)
        expected[own] = servers[1].aggregate([plain.encode(gradient[own])])
        cuts = np.sort(random.integers(DIM, size=40))
        servers[0].aggregate([sliced.encode(np.split(gradient, cuts))], np.split(found, cuts))
        assert_array_equal(found, expected)
    assert_array_equal(sliced.error()[own], plain.error())
    assert_array_equal(servers[0].estimator()[own], servers[1].estimator())
    assert not np.delete(sliced.estimator(), own).any()


def test_a_relay_is_error_feedback_on_the_direction():
    settings = {"method": "econtrol", "downlink": "topk:50"}
    client, exact = Client(DIM, "econtrol"), Server(DIM, 1, "econtrol")
    relay, receiver = Server(DIM, 1, **settings), Server(DIM, 1, receiver=True, **settings)
    error = np.zeros(DIM)
    for step, gradient in enumerate(np.random.default_rng(0).standard_normal((9, DIM))):
        message = client.encode(gradient)
        error += exact.aggregate([message])
        expected = np.where(abs(error) >= np.sort(abs(error))[-50], error, 0)
        error -= expected
        assert_allclose(receiver.aggregate([relay.relay([message])]), expected, atol=1e-5)
        if step == 4:
            relay = pickle.loads(pickle.dumps(relay))
            relay.rescale(error=2)
            error *= 2


def test_what_belongs_elsewhere_is_refused():
    message = Client(96, slices=2, slice=1).encode(np.ones(96))
    with pytest.raises(econtrol.ForeignError):
        Server(96, 1, slices=2).aggregate([message])
    with pytest.raises(econtrol.Error, match="without a downlink"):
        Server(96, 1, slices=2, slice=1).relay([message])
    with pytest.raises(econtrol.Error, match="at least 16 entries"):
        Client(96, slices=7)
    with pytest.raises(econtrol.NotFiniteError, match="entry 95"):
        Client(96, slices=2, slice=1).encode(np.r_[np.ones(95), np.nan])
    relay = Server(96, 1, downlink="sign")
    with pytest.raises(econtrol.MalformedError):
        relay.load_state(Server(96, 1).state())


def test_the_exchange_follows_from_the_clients_and_the_size():
    dim = 10**7
    assert plan_exchange(dim, 16) == (None, 1, [])
    assert plan_exchange(100, 64) == (None, 1, [])
    assert plan_exchange(dim, 64, "ec") == (None, 1, [])
    many = plan_exchange(dim, 64, "ec", "topk:1%", downlink="auto")
    assert (many.slices, many.owners) == (64, list(range(64)))
    assert plan_exchange(dim, 64, "ec", "topk:1%", downlink="auto", ranks=1) == (*many[:2], [])
    assert plan_exchange(dim, 64, "ec", "topk:500", downlink="topk:1%").slices == 1
    assert plan_exchange(dim, 8, "sgd") == ("none", 8, list(range(8)))


@pytest.mark.parametrize("style", [{}, {"method": "ec"}, {"compress": "gradient"}, "hook"], ids=str)
@on_ranks(2, 4)
def test_a_sharded_exchange_trains_and_resumes(style):
    def start():
        model = mlp(200)
        optimizer = torch.optim.SGD(model.parameters(), 0.01)
        if style == "hook":
            model = DDP(model)
            return model, optimizer, register(model, **SHARDED)
        optimizer = DistributedOptimizer(optimizer, model, **SHARDED | style)
        return model, optimizer, optimizer

    model, optimizer, owner = start()
    assert bool(owner._exchange.codecs.plan.owners) == (dist.get_world_size() > 2)
    before = loss_at(model, 99).item()
    train(model, optimizer, 40)
    saved = through_a_file([model.state_dict(), owner.state_dict()])
    train(model, optimizer, range(40, 60))
    assert_same_on_all(final := flat(model))
    assert loss_at(model, 99) < before / 5

    model, optimizer, owner = start()
    model.load_state_dict(saved[0])
    owner.load_state_dict(saved[1])
    train(model, optimizer, range(40, 60))
    assert torch.equal(flat(model), final)


@on_ranks(4)
def test_sharding_spares_bytes_and_without_compression_changes_nothing():
    def run(**settings):
        model = mlp(200)
        optimizer = DistributedOptimizer(
            torch.optim.SGD(model.parameters(), 0.01), model, "sgd", **settings
        )
        train(model, optimizer, 5)
        return flat(model), optimizer.stats()["bytes_received"]

    gathered, sharded = run(slices=1), run(slices=4)
    assert torch.equal(gathered[0], sharded[0])
    assert sharded[1] < 0.55 * gathered[1]


class Rarely(nn.Module):
    def __init__(self):
        super().__init__()
        self.always, self.sometimes = nn.Parameter(torch.zeros(99)), nn.Parameter(torch.zeros(99))
        self.table = nn.Embedding.from_pretrained(torch.zeros(40, 5), freeze=False)

    def forward(self, step):
        loss = (self.always - 1).square().sum() + (
            self.table(torch.tensor(step % 40)) - 1
        ).square().sum()
        return loss + (self.sometimes.sum() if step % 4 == 0 else 0)


@pytest.mark.parametrize("slices", [1, 2])
@on_ranks(2)
def test_what_a_relay_holds_back_is_not_sent_while_it_would_be_dropped(slices):
    """DDP drops the direction of an unused parameter, and we that of an idle row."""
    model = DDP(Rarely(), find_unused_parameters=True)
    register(model, compressor="topk:50%", downlink="topk:10%", slices=slices)
    train(model, torch.optim.SGD(model.parameters(), 0.05), 1600, lambda model, step: model(step))
    assert model.module.sometimes.mean().item() == pytest.approx(-0.05 * 400, rel=0.03)
    assert (model.module.table.weight - 1).abs().max() < 0.1
