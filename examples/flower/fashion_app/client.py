import numpy as np
from flwr.app import Array, ArrayRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp

import econtrol.flower
from fashion_app import task

app = ClientApp(mods=[econtrol.flower.compression_mod])


def _model_in(message: Message) -> task.Model:
    return {name: array.numpy() for name, array in message.content.array_records["arrays"].items()}


def _own_rows(context: Context, part: str) -> task.Rows:
    run, node = context.run_config, context.node_config
    rows = task.load(str(run["data"]), part)
    place = int(node["partition-id"]), int(node["num-partitions"])
    return task.share_of(rows, *place, int(run["seed"]))


@app.train()
def train(message: Message, context: Context) -> Message:
    model, rows = _model_in(message), _own_rows(context, "train")
    server_round = int(str(message.content["config"]["server-round"]))
    shuffler = np.random.default_rng([server_round, int(context.node_config["partition-id"])])
    task.train_one_epoch(model, rows, shuffler)
    arrays = ArrayRecord({name: Array(values) for name, values in model.items()})
    metrics = MetricRecord({"num-examples": len(rows[1])})
    return Message(RecordDict({"arrays": arrays, "metrics": metrics}), reply_to=message)


@app.evaluate()
def evaluate(message: Message, context: Context) -> Message:
    rows = _own_rows(context, "t10k")
    accuracy = task.accuracy(_model_in(message), rows)
    metrics = MetricRecord({"num-examples": len(rows[1]), "accuracy": accuracy})
    return Message(RecordDict({"metrics": metrics}), reply_to=message)
