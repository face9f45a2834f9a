"""Each limit of docs/hardening.md, from both sides, in a process with little memory and time."""

import os
import resource
import subprocess
import sys

import pytest

from running import refusal

PRELUDE = """
import struct
import numpy as np
from econtrol import *
from econtrol import _core
from econtrol._settings import pack
from second_reader import checksum

def forged(data, at, layout, value):
    data = bytearray(data)
    struct.pack_into(layout, data, at, value)
    return bytes(data[:-4]) + struct.pack("<I", checksum(bytes(data[:-4])))

def claiming(dim, spec="topk:1"):
    return forged(compress(np.zeros(9), spec), 22, "<Q", dim)

def one_round(dim, clients, method, spec, **options):
    message = Client(dim, method, spec, rank=clients - 1, **options).encode(np.ones(dim))
    return Server(dim, clients, method, spec, **options).aggregate([message])

x = np.zeros(9, "f4")
terms = pack(9, "ec", "sign", {})
hub, node = _core.hub_create(terms, 1), _core.node_create(terms)
_core.hub_publish(hub, x)
order, _ = _core.hub_order(hub, 0)
"""


def impose_caps():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


CAPPED = {
    "preexec_fn": impose_caps,
    "env": os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)},
}


def evaluate(expression):
    command = [sys.executable, "-c", f"{PRELUDE}\nprint({expression})"]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **CAPPED)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("Client(2**40, 'sgd').description.dim", 2**40),
        ("Client(2**40, 'compressed-sgd', 'lowrank:1%').description.dim", 2**40),
        ("decompress(claiming(2**27)).size", 2**27),
        ("decompress(claiming(2**27 + 1), np.empty(2**27 + 1, 'f4')).size", 2**27 + 1),
        ("inspect(Client(9, rank=2**24 - 1).encode(x)).rank", 2**24 - 1),
        ("one_round(9, 50_000, 'ec', 'topk:9').sum()", 9.0),
        ("one_round(2**14, 1, 'sgd', 'none', slices=1024, slice=1023).sum()", 16.0),
        ("one_round(255, 1, 'neolithic', 'topk:1', repeats=255).sum()", 255.0),
        ("one_round(2**22, 1, 'sgd', 'none', threads=2**32 - 1).min()", 1.0),
        ("_core.hub_order(hub, 2**23)[1]", True),
    ],
)
def test_within_a_limit_it_works(expression, value):
    done = evaluate(expression)
    assert done.stdout == f"{value}\n", done.stderr


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("Client(2**40 + 1)", "Error: the vector must have 1 to 2^40"),
        ("Client({'w': (2**32, 2**32)})", "Error: the vector must have 1 to 2^40"),
        ("Client(2**40, 'ec', 'sign')", "MemoryError: out of memory"),
        ("Server(2**40, 1, 'econtrol', 'sign')", "MemoryError: out of memory"),
        ("Client(2**31, 'compressed-sgd', f'topk:{2**30}')", "MemoryError: out of memory"),
        ("Client(2**31, 'compressed-sgd', f'topk:{2**30 + 1}')", "holds at most 2^30"),
        ("Server(9, 2**24)", "MemoryError: out of memory"),
        ("Server(9, 2**24 + 1)", "1 to 2^24 clients"),
        ("Client(9, rank=2**24)", "below 2^24"),
        ("_core.hub_order(hub, 2**24)", "below 2^24"),
        ("Client(2**20, 'sgd', slices=1025)", "at most 1024 slices"),
        ("Client(9, 'neolithic', repeats=256)", "from 1 to 255"),
        ("compress(x, 'topk:' + '9' * 10**7)", "topk needs a share"),
        ("decompress(claiming(2**27 + 1))", "a message of 48 bytes claims 134217729 entries"),
        ("decompress(claiming(2**40))", "give out="),
        ("decompress(claiming(2**40), x)", "a float32 for each entry"),
        ("decompress(claiming(2**40 + 1))", "invalid dimension"),
        ("decompress(claiming(2**27, 'none'))", "truncated"),
        ("decompress(claiming(2**40, 'sign'))", "truncated"),
        ("add_message(claiming(2**40), x)", "but the vector has 1099511627776"),
        ("Server(9, 1).aggregate([claiming(2**40)])", "ForeignError"),
        ("Server(9, 1).load_state(forged(Server(9, 1).state(), 12, '<I', 2**32 - 1))", "Foreign"),
        ("Client(9).load_state(forged(Client(9).state(), 5, '<B', 255))", "ForeignError"),
        ("_core.node_follow(node, forged(order, 22, '<Q', 2**64 - 1))", "order is truncated"),
        ("_core.hub_receive(hub, 0, bytes(10**8), x)", "the reply is too long"),
    ],
)
def test_past_a_limit_or_the_memory_it_says_so(expression, cause):
    done = evaluate(expression)
    assert done.returncode == 1, done.stderr
    assert cause in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        (f"--clients {2**17} --method sgd", 1, "out of memory"),
        (f"--clients {2**24} --method neolithic --repeats 255", 2, "need at least 42.8 TB"),
        (f"--clients {2**24 + 1}", 2, "16777216"),
    ],
)
def test_so_does_the_command(flags, code, cause):
    assert cause in refusal(f"train synthetic:least-squares,d=1 {flags}", code, **CAPPED)
