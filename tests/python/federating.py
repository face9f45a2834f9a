"""A small federation for the tests of Flower."""

import numpy as np
from flwr.app import Array, ArrayRecord, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp

from econtrol.flower import compression_mod
from local_grid import Faults, LocalGrid

NO_FAULTS = Faults()


def record(model):
    return ArrayRecord({name: Array(np.asarray(values)) for name, values in model.items()})


def arrays(record):
    return {name: array.numpy() for name, array in record.items()}


def small_model(dtype=np.float32):
    random = np.random.default_rng(0)
    shapes = {"weight": (96, 64), "bias": (96,), "kernel": (16, 8, 3, 3)}
    return {name: random.normal(size=shape).astype(dtype) for name, shape in shapes.items()}


def pull_to_target(model, node):
    """A step towards a point of the node's own. Integers count up, and infinities stay."""

    def moved(values):
        if values.dtype.kind != "f":
            return values + (values.dtype != bool)
        wave = np.cos(np.arange(values.size) * (node + 1) / 50).reshape(values.shape)
        finite = np.isfinite(values)
        step = 0.2 * (wave - np.where(finite, values, 0))
        return (values + step * finite).astype(values.dtype)

    return {name: moved(values) for name, values in model.items()}


def app_of(train=pull_to_target, mods=(compression_mod,), seen=None):
    app = ClientApp(mods=list(mods))

    def handle(message, context):
        node, model = context.node_config["partition-id"], arrays(message.content["arrays"])
        if seen is not None:
            seen.append((message.metadata.message_type, node, model))
        size = float(np.abs(next(iter(model.values()))).mean())
        content = RecordDict(
            {"metrics": MetricRecord({"num-examples": node + 1, "train_loss": size})}
        )
        if message.metadata.message_type == "train":
            content["trained"] = record(train(model, node))
        return Message(content, reply_to=message)

    app.train()(handle)
    app.evaluate()(handle)
    return app


def federate(strategy, app=None, model=None, rounds=3, nodes=4, faults=NO_FAULTS):
    grid = LocalGrid(app or app_of(), nodes, faults)
    return strategy.start(grid, record(model or small_model()), rounds), grid


def assert_same_model(found, expected, tolerance=0.0):
    found, expected = arrays(found.arrays), arrays(expected.arrays)
    assert list(found) == list(expected)
    for name in expected:
        assert found[name].dtype == expected[name].dtype
        np.testing.assert_allclose(found[name], expected[name], rtol=tolerance, atol=tolerance)
