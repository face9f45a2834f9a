"""The DDP hook on real processes."""

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel as DDP
from torch.testing import assert_close

import econtrol
from econtrol.torch import register
from ranks import (
    assert_same_on_all,
    flat,
    from_first_rank,
    gathered,
    loss_at,
    mlp,
    on_ranks,
    same_everywhere,
    through_a_file,
    train,
)

SMALL_BUCKETS = {"bucket_cap_mb": 0.001}


def sgd(model, step=0.05):
    return torch.optim.SGD(model.parameters(), step, momentum=0.5)


def trained(make, hook, steps=6, loss=loss_at, **modes):
    model = DDP(make(), **modes)
    if hook is not None:
        register(model, **hook)
    train(model, sgd(model), steps, loss)
    assert_same_on_all(flat(model))
    return flat(model)


@on_ranks(2, 3)
def test_without_compression_it_is_ddp():
    for hook in ({"compressor": "none"}, {"method": "sgd"}):
        assert_close(trained(mlp, hook, **SMALL_BUCKETS), trained(mlp, None))


@on_ranks(2, 3)
def test_the_gradient_is_the_librarys_direction_over_the_whole_model():
    model, twin = DDP(mlp(48), **SMALL_BUCKETS), mlp(48)
    register(model)
    size = dist.get_world_size()
    shapes = {name: each.shape for name, each in sorted(twin.named_parameters())}
    clients = [econtrol.Client(shapes, rank=rank) for rank in range(size)]
    server = econtrol.Server(shapes, size)
    by_name = [each for _, each in sorted(twin.named_parameters())]
    for step in range(5):
        model.zero_grad()
        loss_at(model, step).backward()
        messages = [
            client.encode(torch.autograd.grad(loss_at(twin, step, rank), by_name))
            for rank, client in enumerate(clients)
        ]
        found = torch.cat([each.grad.reshape(-1) for _, each in sorted(model.named_parameters())])
        assert torch.equal(found, torch.from_numpy(server.aggregate(messages)))


@on_ranks(2, 3)
def test_the_buckets_change_nothing_and_many_do_not_hang():
    def deep():
        return mlp(depth=8)

    expected = trained(deep, {})
    for modes in (
        SMALL_BUCKETS,
        {"gradient_as_bucket_view": True},
        {"static_graph": True, **SMALL_BUCKETS},
        {"find_unused_parameters": True, **SMALL_BUCKETS},
    ):
        assert torch.equal(trained(deep, {}, **modes), expected)
    model = DDP(deep(), **SMALL_BUCKETS)
    register(model)
    train(model, sgd(model), 3)
    assert len(model._get_ddp_logging_data()["rebuilt_bucket_sizes"].split(",")) >= 6


@pytest.mark.parametrize("compressor", ["topk:10%", "randk:20%", "threshold:0.01"])
@on_ranks(2, 3)
def test_a_new_ddp_resumes_exactly(compressor):
    def start(**modes):
        model = DDP(mlp(depth=4), **modes)
        return model, sgd(model), register(model, compressor=compressor)

    parts = start(**SMALL_BUCKETS)
    train(*parts[:2], 4)
    saved = through_a_file([part.state_dict() for part in parts])
    train(*parts[:2], range(4, 8))
    resumed = start()
    for part, state in zip(resumed, saved, strict=True):
        part.load_state_dict(state)
    train(*resumed[:2], range(4, 8))
    assert torch.equal(flat(resumed[0]), flat(parts[0]))
    assert resumed[2].stats()["steps"] == 8


@on_ranks(3)
def test_another_ranks_state_or_world_starts_the_error_afresh():
    model = DDP(mlp())
    hook = register(model)
    train(model, sgd(model), 3)
    state = from_first_rank(hook.state_dict())
    if dist.get_rank() == 0:
        hook.load_state_dict(state)
    else:
        with pytest.warns(UserWarning, match="given the state of rank 0 of 2"):
            hook.load_state_dict(state | {"world_size": 2})
    fresh = DDP(mlp())
    fresh.load_state_dict(model.state_dict())
    register(fresh)
    for each in (model, fresh):
        train(each, sgd(each), 3)
    assert torch.equal(flat(model), flat(fresh))


def scaled_run(scales=None, poisoned=None, steps=10, **hook):
    model, scaler = DDP(mlp(), **SMALL_BUCKETS), torch.amp.GradScaler("cpu", 1024)
    optimizer, made = sgd(model), register(model, scaler=scaler, **hook)
    for step in steps if isinstance(steps, list) else range(steps):
        optimizer.zero_grad()
        # The first layer's bucket comes last.
        spoil = step == poisoned and dist.get_rank() == 1
        handle = model.module[0].bias.register_hook(
            lambda g, spoil=spoil: g * (torch.inf if spoil else 1)
        )
        scaler.scale(loss_at(model, step)).backward()
        handle.remove()
        scaler.step(optimizer)
        scaler.update((scales or {}).get(step))
    return flat(model), scaler.get_scale(), made.stats()["skipped_steps"]


@pytest.mark.parametrize("compressor", ["topk:10%", "sign"])
@on_ranks(2, 3)
def test_one_overflow_skips_one_step_and_leaves_no_trace(compressor):
    weights, scale, skipped = scaled_run(poisoned=1, compressor=compressor)
    assert (scale, skipped) == (512, 1)
    assert torch.equal(weights, scaled_run(steps=[0, *range(2, 10)], compressor=compressor)[0])


@on_ranks(2)
def test_a_change_of_the_loss_scale_changes_nothing():
    assert torch.equal(scaled_run({3: 8.0, 6: 4096.0})[0], scaled_run()[0])
    assert_close(scaled_run({3: 10.24})[0], scaled_run()[0])


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.always, self.sometimes = nn.Linear(8, 1), nn.Linear(8, 1)
        self.uses_both = True

    def forward(self, x):
        return self.always(x) + (self.sometimes(x) if self.uses_both else 0)


@on_ranks(2, 3)
def test_an_unused_parameter_loses_nothing():
    """What DDP delivered, and what is still unsent, add up to the true gradients."""
    model, twin = (
        DDP(same_everywhere(Branches), find_unused_parameters=True),
        same_everywhere(Branches),
    )
    hook = register(model, "ec", "topk:3")
    delivered = torch.zeros(18)
    for step in range(9):
        model.module.uses_both = twin.uses_both = [True, False, dist.get_rank() == 0][step % 3]
        model.zero_grad()
        loss_at(model, step).backward()
        loss_at(twin, step).backward()
        assert (model.module.sometimes.bias.grad is None) == (step % 3 == 1)
        by_name = [each for _, each in sorted(model.named_parameters())]
        delivered += torch.cat(
            [(0 * p if p.grad is None else p.grad).detach().view(-1) for p in by_name]
        )
    true = torch.cat([each.grad.view(-1) for _, each in sorted(twin.named_parameters())])
    unsent = torch.empty_like(true)
    hook._exchange.codecs.read_error(unsent)
    assert_close(delivered, torch.stack(gathered(true - unsent)).mean(0))


@on_ranks(2)
def test_a_rare_embedding_row_stops_with_its_gradient():
    model = DDP(same_everywhere(lambda: nn.Embedding(50, 8)))
    register(model, "econtrol", "topk:1%")
    optimizer = torch.optim.SGD(model.parameters(), 0.01)

    def loss(model, step):
        return model(torch.arange(0 if step < 3 and dist.get_rank() == 0 else 1, 50)).square().sum()

    start = model.module.weight.detach().clone()
    train(model, optimizer, 3, loss)
    before = model.module.weight.detach().clone()
    train(model, optimizer, range(3, 30), loss)
    moved = (model.module.weight != before).any(1)
    assert (before[0] != start[0]).all()
    assert not moved[0]
    assert moved[1:].all()


@on_ranks(2)
def test_accumulating_under_no_sync_is_one_step():
    def loss(model, step):
        with model.no_sync():
            loss_at(model, step + 50).backward()
        return loss_at(model, step)

    assert_close(trained(mlp, {"compressor": "none"}, loss=loss), trained(mlp, None, loss=loss))
    model = DDP(mlp())
    hook = register(model)
    train(model, sgd(model), 3, loss)
    assert hook.stats()["steps"] == 3


@pytest.mark.parametrize("unused", [False, True])
@on_ranks(2, 3)
def test_a_rank_that_has_joined_sends_zeros(unused):
    def joined(hook):
        model = DDP(mlp(), find_unused_parameters=unused, **SMALL_BUCKETS)
        if hook is not None:
            register(model, **hook)
        with model.join():
            train(model, sgd(model), 3 + 2 * dist.get_rank())
        assert_same_on_all(flat(model))
        return flat(model)

    assert_close(joined({"compressor": "none"}), joined(None))
    assert joined({}).isfinite().all()


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(5, 4, sparse=True)
        self.convolution = nn.Conv2d(4, 3, 2).to(memory_format=torch.channels_last)
        self.narrow, self.wide = nn.Linear(3, 3).bfloat16(), nn.Linear(3, 1).double()
        self.frozen = nn.Parameter(torch.ones(3), requires_grad=False)

    def forward(self, indices):
        x = self.convolution(self.table(indices).view(1, 4, 2, 2)).view(3) * self.frozen
        return self.wide(self.narrow(x.bfloat16()).double()).square().sum()


@on_ranks(2)
def test_types_sparse_gradients_and_memory_order():
    def loss(model, step):
        return model((torch.arange(4) + step + dist.get_rank()) % 5)

    def make():
        return same_everywhere(Mixed)

    assert_close(
        trained(make, {"compressor": "none"}, 4, loss),
        trained(make, None, 4, loss),
        atol=2e-3,
        rtol=1e-2,
    )
    state = register(DDP(make())).state_dict()
    with pytest.raises(
        econtrol.Error, match=r"'convolution.weight'.*stored as axes \[0, 2, 3, 1\]"
    ):
        register(DDP(make().to(memory_format=torch.contiguous_format))).load_state_dict(state)


@on_ranks(3)
def test_it_averages_over_ddps_own_group():
    group = dist.new_group([1, 2])
    if dist.get_rank() > 0:
        models = [DDP(mlp(), process_group=group) for _ in range(2)]
        register(models[0], compressor="none")
        for model in models:
            train(model, sgd(model), 3)
        assert_close(*map(flat, models))


@on_ranks(3)
def test_it_counts_the_bytes():
    model = DDP(mlp(300))
    hook = register(model, "ec", "topk:1%")
    train(model, sgd(model), 20)
    stats, dim = hook.stats(), flat(model).numel()
    message = econtrol.Client(dim, "ec", "topk:1%").description.message_bytes
    assert 20 * message < stats["bytes_sent"] < 21 * (message + 120) + 1000
    assert (stats["bytes_received"], stats["bytes_dense"]) == (2 * stats["bytes_sent"], 80 * dim)
    assert min(stats["codec_seconds"], stats["exchange_seconds"]) > 0


@on_ranks(2, 3)
def test_ranks_that_disagree_all_get_an_error():
    last = dist.get_rank() == dist.get_world_size() - 1
    with pytest.raises(econtrol.Error, match="disagree on compressor: topk:1% on rank 0, topk:2%"):
        register(DDP(mlp()), compressor="topk:2%" if last else "topk:1%")
    with pytest.raises(econtrol.Error, match="unknown compressor 'tpok'"):
        register(DDP(mlp()), compressor="tpok" if last else "topk:1%")


@on_ranks(2)
def test_what_cannot_work_is_refused_by_name():
    with pytest.raises(econtrol.Error, match="skip_all_reduce_unused_params"):
        register(DDP(mlp(), find_unused_parameters=True, skip_all_reduce_unused_params=True))
    with torch._dynamo.config.patch(optimize_ddp="python_reducer"):
        model = DDP(mlp())
    with pytest.raises(econtrol.Error, match="python_reducer"):
        register(model)
    with pytest.raises(TypeError, match="use DistributedOptimizer"):
        register(mlp())
    model = DDP(mlp())
    register(model)
    with pytest.raises(econtrol.Error, match="already has"):
        register(model)
