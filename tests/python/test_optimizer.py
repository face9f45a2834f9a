"""DistributedOptimizer on real processes."""

import collections
import copy
import pickle

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import fully_shard
from torch.nn.parallel import DistributedDataParallel as DDP
from torch.testing import assert_close

import econtrol
from econtrol.torch import DistributedOptimizer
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

UPDATES = {"compress": "update"}
SMALL = {**UPDATES, "method": "ec", "compressor": "topk:3%,values=sign"}
STYLES = [
    {**UPDATES, "method": "econtrol"},
    UPDATES,
    {**UPDATES, "method": "damped", "look_ahead": False},
    {},
]


def sgd(model, step=0.05):
    return torch.optim.SGD(model.parameters(), step, momentum=0.5, weight_decay=0.01)


def wrapped(model, **options):
    return DistributedOptimizer(torch.optim.AdamW(model.parameters(), 0.01), model, **options)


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


@on_ranks(2)
def test_what_is_saved_or_evaluated_is_the_shared_model():
    model = nn.Sequential(*mlp()[:-1], nn.LayerNorm(24), nn.Linear(24, 1))
    optimizer = wrapped(model, **SMALL)
    seen = []
    optimizer.register_step_post_hook(lambda *_: seen.append(flat(model)))
    train(model, optimizer, 5)
    shared = flat(model)
    assert torch.equal(seen[4], shared)
    assert_same_on_all(shared)
    assert torch.equal(flat(pickle.loads(pickle.dumps(copy.deepcopy(model)))), shared)

    loss = loss_at(model, 0)
    assert not torch.equal(flat(model), shared)
    expected = torch.autograd.grad(loss, model.parameters(), retain_graph=True)
    with optimizer.shared_weights():
        loss_at(model, 0)
        assert torch.equal(flat(model), shared)
    loss_at(model, 0)
    assert torch.equal(torch.cat([each.view(-1) for each in model.state_dict().values()]), shared)
    assert_close(torch.autograd.grad(loss, model.parameters()), expected, atol=1e-7, rtol=1e-5)
    with torch.inference_mode():
        model.eval()[0](torch.ones(8))
    assert torch.equal(flat(model), shared)
    loss_at(model.train(), 0)
    loss_at(model.eval(), 0)
    assert torch.equal(flat(model), shared)
    optimizer.close()
    assert not model._forward_pre_hooks


@on_ranks(2)
def test_weights_that_the_user_sets_stay():
    model = mlp()
    optimizer = wrapped(model, **UPDATES)
    train(model, optimizer, 3)
    loss_at(model, 0)
    model.load_state_dict({name: each + 5 for name, each in mlp().state_dict().items()})
    model[0].bias.data.fill_(-5)
    before = flat(model)
    train(model, optimizer, 20)
    assert (flat(model) - before).abs().max() < 0.5


@on_ranks(2)
def test_a_gan_ends_each_turn_on_both_shared_models():
    generator, critic = nn.Sequential(nn.Linear(8, 8), nn.LayerNorm(8)), mlp()
    optimizers = wrapped(generator, **SMALL), wrapped(critic, **SMALL)
    for _ in range(5):
        fake = generator(torch.randn(16, 8))
        for optimizer, sign, inputs in (
            (optimizers[1], 1, fake.detach()),
            (optimizers[0], -1, fake),
        ):
            optimizer.zero_grad()
            (sign * critic(inputs).mean()).backward()
            optimizer.step()
    assert_same_on_all(torch.cat([flat(generator), flat(critic)]))
    critic[0].weight.data.zero_()
    assert not critic.state_dict()["0.weight"].any()


@pytest.mark.parametrize("style", STYLES[:3], ids=str)
@on_ranks(2)
def test_going_back_to_good_weights_forgets_a_spike_and_a_swap_forgets_nothing(style):
    def run(between):
        model = mlp()
        optimizer = DistributedOptimizer(torch.optim.SGD(model.parameters(), 0.05), model, **style)
        train(model, optimizer, 5)
        good = copy.deepcopy(model.state_dict())
        between(model, optimizer)
        model.load_state_dict(good)
        train(model, optimizer, range(5, 15))
        return flat(model)

    plain = run(lambda *_: None)
    assert torch.equal(run(lambda model, _: model.load_state_dict(mlp().state_dict())), plain)
    spiked = run(lambda *parts: train(*parts, 1, lambda model, _: 1e4 * loss_at(model, 0)))
    assert (spiked - plain).abs().max() < 0.1


@pytest.mark.parametrize("style", STYLES, ids=str)
@on_ranks(2)
def test_weights_that_came_apart_are_brought_together(style):
    model = mlp()
    optimizer = wrapped(model, **style)
    train(model, optimizer, 3)
    if dist.get_rank() == 0:
        model.load_state_dict(mlp().state_dict())
    with pytest.warns(UserWarning, match="all now take rank 0's"):
        train(model, optimizer, 1)
    assert_same_on_all(flat(model))
    model[0].bias.data += dist.get_rank()
    with pytest.warns(UserWarning, match="all now take rank 0's"):
        train(model, optimizer, 96)
    assert_same_on_all(flat(model))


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


def with_batch_norm():
    model = nn.Sequential(nn.Linear(8, 6), nn.BatchNorm1d(6), nn.Linear(6, 1))
    model.register_buffer("mask", torch.rand(100000) > 0.5)
    return model


@on_ranks(2, 3)
def test_the_start_and_the_buffers_are_shared():
    model = with_batch_norm()
    first = gathered(flat(model))[0]
    optimizer = wrapped(model, **SMALL)
    assert torch.equal(flat(model), first)
    loss_at(model, 0).backward()
    expected = torch.stack(gathered(model[1].running_var)).mean(0)
    optimizer.step()
    assert_close(model[1].running_var, expected)
    train(model, optimizer, 3)
    for each in model.state_dict().values():
        assert_same_on_all(each.float())
    assert model[1].num_batches_tracked == 4
    assert optimizer.stats()["bytes_sent"] < 2000

    before = model[1].running_var.clone()
    model[1].train(dist.get_rank() == 1)
    loss_at(model, 0).backward()
    expected = torch.stack(gathered(model[1].running_var)).mean(0)
    optimizer.step()
    assert_close(model[1].running_var, expected)
    assert not torch.equal(expected, before)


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


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second, self.head, self.unused = (nn.Linear(8, 8) for _ in range(4))
        self.second.weight = self.first.weight
        self.head.requires_grad_(False)

    def forward(self, x):
        return self.head(self.second(self.first(x).tanh())).sum(1, keepdim=True)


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
def test_a_model_that_is_compiled_or_called_in_parts_looks_ahead_too():
    def run(call):
        model = mlp()
        optimizer = wrapped(model, **UPDATES)
        train(call(model), optimizer, 4)
        return flat(model)

    expected = run(lambda model: model)
    assert torch.equal(run(lambda model: nn.Sequential(*model)), expected)
    assert torch.equal(run(lambda model: torch.compile(model, backend="eager")), expected)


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
