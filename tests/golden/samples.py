"""The settings of the golden files. Run it to write those that are missing; it replaces none."""

import hashlib
import json
import signal
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import econtrol
from econtrol import _core
from econtrol._settings import pack
from running import words
from second_reader_of_states import read_any, read_checkpoint

FOLDER = Path(__file__).parent / "version-1"
DIGESTS = FOLDER / "digests.json"
SHAPES = {"w": (24, 22), "b": (12,)}
DIM = 540

MESSAGES = {
    "dense": ("sgd", "none"),
    **{
        f"sparse-{values}": ("ec", f"topk:30%,values={values}")
        for values in ("fp32", "bf16", "q8", "q4", "q2", "sign")
    },
    "sparse-powers": ("ec", "topk-dither:10%"),
    "seeded": ("ec", "randk-biased:10%"),
    "tiled-powers": ("ec", "natural"),
    "tiled-steps": ("ec", "round-int:3"),
    "low-rank": ("ec", "lowrank:10%"),
    "part-for-h": ("ec-double", "topk:5%"),
    "repeated": ("neolithic", "topk:5%"),
}
STATES = {
    "out-of-step": ("econtrol", {}),
    "copies": ("ef21-sgd2m", {"keep_client_estimators": True}),
    "relay": ("ec", {"downlink": "topk:10%"}),
}
FEDERATION = pack(SHAPES, "econtrol", "topk:5%", {})
RUNS = {
    "finished": "--method ec",
    "relay": "--method econtrol --downlink topk:3 --optimizer adamw --iterate mean",
    "gossip": "--method choco --momentum 0.5",
    "updates": "--method ec --compress update --momentum 0.5",
}
ROUNDS = 200


def vector(seed):
    return np.sin(np.arange(DIM) ** 2 + seed).astype("f4")


def new_client(method, compressor="topk:5%", **options):
    return econtrol.Client(SHAPES, method, compressor, resync_period=9, **options)


def new_server(method, **options):
    return econtrol.Server(SHAPES, 2, method, "topk:5%", resync_period=9, **options)


def encode(client, seed):
    w, b = np.split(vector(seed), [DIM - 12])
    return client.encode([w.reshape(SHAPES["w"]), b])


def serve(server, messages, options):
    return server.relay(messages) if "downlink" in options else server.aggregate(messages)


def flags_of(run):
    problem = "synthetic:least-squares,d=6,zeta=1,sigma=1 --clients 2 --compressor topk:3"
    return f"{problem} --step 0.002 --rounds {ROUNDS} --threads 1 {RUNS[run]}"


def contents(name):
    data = (FOLDER / name).read_bytes()
    return read_checkpoint(data) if name.startswith("checkpoint") else read_any(data, DIM)


def digest_of(found):
    """Of every field and value that the second reader finds."""
    text = json.dumps(found, default=lambda numbers: numbers.tolist())
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def messages_and_states():
    for name, settings in MESSAGES.items():
        client = new_client(*settings)
        yield f"message-{name}", [encode(client, seed) for seed in range(2)][-1]
    for name, (method, options) in STATES.items():
        clients = [new_client(method, rank=rank, **options) for rank in range(2)]
        server = new_server(method, weights=[1, 3], **options)
        for present in 2, 2, 1:
            serve(server, [encode(each, each.round) for each in clients[:present]], options)
        yield f"client-{name}", clients[0].state()
        yield f"server-{name}", server.state()


def letters():
    hub, node = _core.hub_create(FEDERATION, 7), _core.node_create(FEDERATION)
    for seed, name in enumerate(["first", "second"]):
        _core.hub_publish(hub, vector(seed))
        order, _ = _core.hub_order(hub, 0)
        _core.node_follow(node, order)
        reply = _core.node_reply(node, vector(seed + 2))
        _core.hub_receive(hub, 0, reply, np.empty(DIM, "f4"))
        yield from ((f"order-{name}", order), (f"reply-{name}", reply))
    yield "reply-declined", _core.decline_order(order)
    yield "node", _core.state_export(node)


def checkpoint_of(run):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "checkpoint")
        line = f"train {flags_of(run)} --out {folder} --checkpoint-every 0"
        with subprocess.Popen(words(line)) as process:
            while run != "finished" and not path.exists():
                assert process.poll() is None
            if run != "finished":
                process.send_signal(signal.SIGTERM)
        assert process.returncode == (run != "finished")
        return path.read_bytes()


def write_missing():
    digests = json.loads(DIGESTS.read_text())
    checkpoints = [(f"checkpoint-{run}", checkpoint_of(run)) for run in RUNS]
    for name, data in [*messages_and_states(), *letters(), *checkpoints]:
        if name not in digests:
            (FOLDER / name).write_bytes(data)
            digests[name] = digest_of(contents(name))
    DIGESTS.write_text(json.dumps(digests, indent=2) + "\n")


if __name__ == "__main__":
    write_missing()
