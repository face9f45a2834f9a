"""A second reader of saved states, letters and checkpoints.

It is written from docs/message-format.md and docs/federation.md.
"""

import struct

import numpy as np
import xxhash

from second_reader import Reader, message_at

MEASUREMENT = np.dtype(
    [(name, "<u8") for name in ("round", "up", "down", "dense", "network")]
    + [(name, "<f8") for name in ("seconds", "train_loss", "objective", "grad_norm")]
    + [(name, "<f8") for name in ("train_accuracy", "test_loss", "test_accuracy", "suboptimality")]
)
STANDING = np.dtype(
    [("spent", MEASUREMENT), ("restarts", "<u8")]
    + [(name, "<f8") for name in ("step", "recent_loss", "alarm_loss", "decay", "weight")]
    + [("generator", "<u8")]
)
ACCOUNT = np.dtype([("round", "<u8"), ("slices", "<u8"), ("weight", "<f8"), ("bound", "<f8")])


def vectors(reader, count, dim):
    return reader.floats(count * dim).reshape(count, dim)


def client_state_at(reader, dim):
    names = "carried has_h near_overflow hash client round seed eta beta spec"
    state = reader.open(b"ECTC", names, "<BBBIIQQff128s")
    state["spec"] = state["spec"].rstrip(b"\0").decode()
    state["carried"] = vectors(reader, state["carried"], dim)
    state["h"] = vectors(reader, state["has_h"], dim)
    reader.close()
    return state


def server_state_at(reader, dim):
    state = reader.open(b"ECTS", "h rebuilt client_h hash clients slices_done", "<BBBIIQ")
    state["accounts"] = np.frombuffer(reader.take(32 * state["clients"]), ACCOUNT)
    for name, count in ("h", 1), ("rebuilt", 1), ("client_h", state["clients"]):
        state[name] = vectors(reader, state[name] * count, dim)
    reader.close()
    if reader.rest:
        state["downlink"] = client_state_at(reader, dim)
    return state


def node_state_at(reader, dim):
    names = "hash seed session order position confirmed confirmed_sum pending pending_sum"
    state = reader.open(b"ECTN", f"{names} confirmed_echo pending_echo", "<3xIQQQQQIQIff")
    state["y"] = reader.floats(dim)
    reader.close()
    for label in "confirmed", "pending":
        if state[label]:
            state[f"{label}_state"] = client_state_at(reader, dim)
    return state


def messages_in(body):
    reader, found = Reader(body), []
    while reader.rest:
        found.append(message_at(reader))
    return found


def order_at(reader, dim):
    names = "whole session number size hash position y_sum accepted accepted_sum"
    order = reader.open(b"ECTO", names, "<BQQQIQIQI")
    order["body"] = (
        reader.floats(dim) if order["whole"] else messages_in(reader.take(order["size"]))
    )
    reader.close()
    return order


def reply_at(reader, _dim):
    reply = reader.open(b"ECTR", "kind starts_over session number size", "<BBQQQ")
    reply["body"] = messages_in(reader.take(reply["size"]))
    reader.close()
    return reply


def read_any(data, dim):
    """Any format but a checkpoint. Only a message says how long its vector is."""
    reader = Reader(data)
    found = {
        b"ECTL": lambda reader, _: message_at(reader),
        b"ECTC": client_state_at,
        b"ECTS": server_state_at,
        b"ECTN": node_state_at,
        b"ECTO": order_at,
        b"ECTR": reply_at,
    }[data[:4]](reader, dim)
    assert reader.rest == b""
    return found


def records_in(data):
    assert data[:5] == b"ECTK\1"
    assert struct.unpack("<Q", data[-8:]) == (xxhash.xxh3_64_intdigest(data[:-8]),)
    reader = Reader(data[5:-8])
    while reader.rest:
        yield reader.take(*reader.fields("<Q"))


def read_checkpoint(data):
    """Of a run with one slice."""
    records = records_in(data)

    def array(dtype):
        return np.frombuffer(next(records), dtype)

    def optimizer():
        return {"moments": array("<f4"), "steps": array("<u8")}

    def state():
        record = next(records)
        return read_any(record, run["x"].size) if record else None

    terms = dict(line.split(" = ") for line in next(records).decode().splitlines())
    run = {"terms": terms, "standing": array(STANDING)[0], "log": array(MEASUREMENT)}
    run["x"] = array("<f4")
    if run["standing"]["spent"]["round"] < int(terms["rounds"]):
        run |= optimizer() | {"mean": array("<f8"), "server": state(), "receiver": state()}
        run["clients"] = [
            {"state": state()}
            | ({"x": array("<f4")} if terms["method"] == "choco" else {})
            | (optimizer() if terms["method"] == "choco" or "compress" in terms else {})
            for _ in range(int(terms["clients"]))
        ]
    assert next(records, None) is None
    return run
