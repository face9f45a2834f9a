"""Which model DistributedOptimizer shows, and that all ranks keep one."""

import copy
import pickle

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.testing import assert_close

from econtrol.torch import DistributedOptimizer
from optimizers import SMALL, STYLES, UPDATES, with_batch_norm, wrapped
from ranks import (
    assert_same_on_all,
    flat,
    gathered,
    loss_at,
    mlp,
    on_ranks,
    train,
)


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
