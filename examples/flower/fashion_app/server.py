from flwr.app import Array, ArrayRecord, Context
from flwr.serverapp import Grid, ServerApp
from flwr.serverapp.strategy import FedAvg

import econtrol.flower
from fashion_app import task

app = ServerApp()


@app.main()
def main(grid: Grid, context: Context) -> None:
    config = context.run_config
    fraction = float(config["fraction"])
    strategy = econtrol.flower.Compressed(
        FedAvg(fraction_train=fraction, fraction_evaluate=fraction),
        compressor=str(config["compressor"]),
    )
    model = task.new_model(int(config["seed"]))
    arrays = ArrayRecord({name: Array(values) for name, values in model.items()})
    result = strategy.start(grid, arrays, num_rounds=int(config["rounds"]))

    trained = {name: array.numpy() for name, array in result.arrays.items()}
    accuracy = task.accuracy(trained, task.load(str(config["data"]), "t10k"))
    print(f"test accuracy: {accuracy:.2f}%")
