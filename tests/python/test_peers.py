"""Bytes between ranks, by both ways of sending them."""

import numpy as np
import pytest
import torch
import torch.distributed as dist

import econtrol
from econtrol.torch._peers import Peers
from ranks import on_ranks


def part(step, sender, receiver):
    """Sizes that stay, shrink and grow, so that only some pairs need a second transfer."""
    size = [40, 40, 40, 0, 900][(step * (1 + sender) + receiver) % 5]
    return np.random.default_rng([step, sender, receiver]).bytes(size)


@pytest.mark.parametrize("all_to_all", [False, True])
@on_ranks(3)
def test_each_rank_gets_what_was_meant_for_it(all_to_all):
    """Gloo also has the collective that NCCL is given."""
    peers, own, ranks = Peers(None, None), dist.get_rank(), range(dist.get_world_size())
    peers._gpu = torch.device("cpu") if all_to_all else None
    for step in range(12):
        dealt = peers.deal("a", lambda at=step: [[part(at, own, to)] for to in ranks], tuple)
        assert [each.tobytes() for (each,) in dealt] == [part(step, by, own) for by in ranks]
        shared = peers.share("b", lambda at=step: [part(at, own, 0)] * own)
        assert [[*map(bytes, each)] for each in shared] == [
            [part(step, by, 0)] * by for by in ranks
        ]
    with pytest.raises(ZeroDivisionError if own == 1 else econtrol.Error, match="by zero"):
        peers.deal("a", lambda: [[b"x" * (1 // (own - 1) + 1)]] * len(ranks), tuple)
