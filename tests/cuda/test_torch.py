"""The package and both PyTorch interfaces on a GPU. It needs PyTorch alone: run it as a script."""

import contextlib
import datetime
import itertools
import os
import pickle
import subprocess
import sys
import tempfile
import time
import unittest

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

import econtrol
import econtrol.torch

RANKS = 2
SHAPES = {"a": (300, 70), "b": (13,), "c": (), "d": (5, 1001)}
check = unittest.TestCase()


def random_arrays():
    types = itertools.cycle([torch.float32, torch.bfloat16, torch.float16])
    return {
        name: torch.randn(shape, device="cuda").to(next(types)) for name, shape in SHAPES.items()
    }


def importing_touches_no_gpu():
    program = (
        "import econtrol.torch, numpy, pathlib\n"
        "econtrol.compress(numpy.ones(9, 'f'))\n"
        "files = [str(each.resolve()) for each in pathlib.Path('/proc/self/fd').iterdir()]\n"
        "assert not any('nvidia' in name for name in files), files"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def the_package_gives_the_cpus_bytes():
    for settings in ("auto", "auto"), ("econtrol", "topk:2%,values=q4"), ("econtrol", "natural"):
        clients = [econtrol.Client(SHAPES, *settings, device=each) for each in ("cpu", "cuda")]
        servers = [econtrol.Server(SHAPES, 1, *settings, device=each) for each in ("cpu", "cuda")]
        for step in range(6):
            gradient = random_arrays() | ({"b": None} if step == 3 else {})
            gradient["a"] = gradient["a"].T.contiguous().T
            expected, found = (client.encode(gradient) for client in clients)
            assert found == expected
            expected, found = (server.aggregate([found]) for server in servers)
            assert torch.equal(found.cpu(), torch.from_numpy(expected))
            clients[1] = pickle.loads(pickle.dumps(clients[1]))
        error = clients[1].error(torch.empty_like(found))
        assert (error.cpu().numpy() == clients[0].error()).all()
        assert servers[0].state() == servers[1].state()


def work_follows_the_current_stream():
    dim = 1 << 20
    client = econtrol.Client(dim, "ec", "topk:1%", device="cuda")
    server = econtrol.Server(dim, 1, "ec", "topk:1%", device="cuda")
    twin = econtrol.Client(dim, "ec", "topk:1%")
    for stream in torch.cuda.Stream(), torch.cuda.Stream():
        with torch.cuda.stream(stream):
            gradient = torch.zeros(dim, device="cuda")
            torch.cuda._sleep(50_000_000)
            message = client.encode(gradient.normal_())
            assert message == twin.encode(gradient)
            torch.cuda._sleep(50_000_000)
            server.aggregate([message], gradient.fill_(7))
            assert (gradient.cpu().numpy() == econtrol.decompress(message)).all()


def bad_input_is_refused():
    client = econtrol.Client(SHAPES, "ec", "topk:1%", device="cuda")
    gradient = random_arrays()
    gradient["d"][1, 2] = torch.nan
    before = client.state()
    with check.assertRaisesRegex(econtrol.NotFiniteError, "NaN at entry 1003 of array 'd'"):
        client.encode(gradient)
    assert client.state() == before
    with check.assertRaisesRegex(TypeError, "on the CPU"):
        econtrol.Server(9, 1).aggregate([b""], torch.empty(9, device="cuda"))
    with check.assertRaisesRegex(econtrol.Error, "must be on cuda"):
        econtrol.Client(9, device="cuda").encode(torch.ones(9).numpy())


def nan_in_a_narrow_array_stays():
    weights = torch.full([9], torch.nan, dtype=torch.bfloat16, device="cuda")
    message = econtrol.compress(torch.ones(9), "none")
    econtrol.Server(9, 1, device="cuda").add_message(message, weights)
    assert weights.isnan().all()


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(200, 16)
        self.layers = nn.Sequential(
            nn.Linear(16, 128),
            nn.BatchNorm1d(128),
            nn.Tanh(),
            nn.Linear(128, 128),
            nn.Tanh(),
            nn.Linear(128, 1),
        )

    def forward(self, x, rows):
        return self.layers(x + self.table(rows) / 9).squeeze(1)


def train(group, interface, steps, poisoned=None, **settings):
    """Returns the final weights, the losses, the stats, and where the codec ran."""
    torch.manual_seed(0)
    model = runner = Net().cuda()
    optimizer = torch.optim.SGD(model.parameters(), 0.03, momentum=0.5)
    scaler = torch.amp.GradScaler(init_scale=256, enabled=poisoned is not None)
    if interface == "hook":
        runner = DistributedDataParallel(model, process_group=group, bucket_cap_mb=0.02)
        owner = econtrol.torch.register(runner, scaler=scaler, **settings)
    else:
        owner = optimizer = econtrol.torch.DistributedOptimizer(
            optimizer, model, compress=interface, process_group=group, **settings
        )
    torch.manual_seed(dist.get_rank())
    losses = []
    for step in range(steps):
        x = torch.randn(64, 16, device="cuda")
        rows = torch.randperm(200, device="cuda")[:64]
        optimizer.zero_grad()
        with torch.autocast("cuda", enabled=poisoned is not None):
            loss = (runner(x, rows) - x[:, :4].sum(1) / 2).square().mean()
        poison = torch.nan if (step, dist.get_rank()) == (poisoned, 1) else 1
        scaler.scale(loss * poison).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
        if step == steps // 2:
            owner.load_state_dict(owner.state_dict())
    weights = torch.cat([each.detach().flatten() for each in model.parameters()]).cpu()
    copies = [torch.empty_like(weights) for _ in range(RANKS)]
    dist.all_gather(copies, weights)
    assert torch.equal(*copies)
    return weights, losses, owner.stats(), owner._exchange.device.type


def both_interfaces_train_as_through_the_host(group):
    """NCCL's kernels wait for each other, which is slow where ranks take turns on one GPU."""
    steps = 4 if dist.get_backend(group) == "nccl" else 40
    sparse = {"method": "ec", "compressor": "topk:3%,values=sign"}
    sharded = {
        "method": "ec",
        "compressor": "topk:9%",
        "downlink": "topk:20%,values=q2",
        "slices": 2,
    }
    for interface, settings in itertools.product(
        ["update", "gradient", "hook"], [{}, {"method": "econtrol"}, sparse, sharded]
    ):
        weights, losses, stats, device = train(group, interface, steps, **settings)
        assert device == "cuda"
        assert torch.equal(weights, train(group, interface, steps, device="cpu", **settings)[0])
        if steps == 40:
            assert sum(losses[-5:]) / 5 < losses[0] / 5, (interface, settings, losses)
            assert stats["bytes_sent"] < stats["bytes_dense"] / 4


def an_overflow_on_one_rank_skips_the_step_on_all(group):
    for interface, method in itertools.product(["update", "hook"], ["auto", "econtrol"]):
        weights, _, stats, _ = train(group, interface, 6, poisoned=3, method=method)
        assert weights.isfinite().all()
        assert stats["skipped_steps"] == 1


def other_compressors_go_through_the_host(group):
    with check.assertWarnsRegex(UserWarning, "randk does not run on a GPU"):
        assert train(group, "gradient", 3, compressor="randk:50%")[3] == "cpu"


@contextlib.contextmanager
def announced(name, quiet=False):
    start = time.monotonic()
    yield
    if not quiet:
        print(f"passed in {time.monotonic() - start:.0f} s: {name}", flush=True)


def on_rank(rank, folder):
    # NCCL refuses two ranks on one GPU, unless it takes them for two hosts.
    os.environ |= {"NCCL_HOSTID": f"rank{rank}", "NCCL_NET": "Socket", "NCCL_IB_DISABLE": "1"}
    os.environ |= {"NCCL_SOCKET_IFNAME": "lo", "GLOO_SOCKET_IFNAME": "lo"}
    torch.cuda.set_device(rank % torch.cuda.device_count())
    patience = datetime.timedelta(seconds=30)
    dist.init_process_group("gloo", f"file://{folder}/store", patience, RANKS, rank)
    for backend in "gloo", "nccl":
        group = dist.new_group(backend=backend, timeout=patience)
        for test in (
            both_interfaces_train_as_through_the_host,
            an_overflow_on_one_rank_skips_the_step_on_all,
            other_compressors_go_through_the_host,
        ):
            with announced(f"{test.__name__} over {backend}", quiet=rank > 0):
                test(group)
    dist.destroy_process_group()


def main():
    for test in (
        importing_touches_no_gpu,
        the_package_gives_the_cpus_bytes,
        work_follows_the_current_stream,
        bad_input_is_refused,
        nan_in_a_narrow_array_stays,
    ):
        with announced(test.__name__):
            test()
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(on_rank, (folder,), RANKS)


if __name__ == "__main__":
    main()
