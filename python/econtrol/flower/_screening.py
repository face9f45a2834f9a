"""Finds the replies on which a stock strategy would stop the run, or average NaN into the model."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from flwr.app import Message, RecordDict
from flwr.serverapp.strategy import Strategy

_LARGEST_WEIGHT = 2**53


def nested(strategy: object) -> Iterator[Strategy]:
    """Flower's own wrappers keep theirs as `strategy` too."""
    while isinstance(strategy, Strategy):
        yield strategy
        strategy = getattr(strategy, "strategy", None)


def _is_flowers(function: object) -> bool:
    return getattr(function, "__module__", "").startswith("flwr.")


class Screen:
    """A user's own aggregation may take replies of any form, so only their weights are checked."""

    def __init__(self, strategy: Strategy, trains: bool) -> None:
        phase = "train" if trains else "evaluate"
        *_, inner = chain = list(nested(strategy))
        names = ["weighted_by_key", *["train_loss_key"] * trains]
        self._weight_keys = [getattr(inner, name) for name in names if hasattr(inner, name)]
        self._is_stock = bool(self._weight_keys) and all(
            _is_flowers(getattr(each, f"aggregate_{phase}")) for each in chain
        )
        self._sums_lists = _is_flowers(getattr(inner, f"{phase}_metrics_aggr_fn", None))
        self._trains = trains

    def _fault(self, content: RecordDict) -> str | None:
        records = list(content.metric_records.values())
        if self._is_stock and len(records) != 1:
            return f"it has {len(records)} MetricRecords, and the strategy takes one"
        if self._is_stock and self._trains and len(content.array_records) != 1:
            return f"it has {len(content.array_records)} ArrayRecords, and the strategy takes one"
        for key in self._weight_keys:
            for weight in (found.get(key) for found in records if self._is_stock or key in found):
                if not (isinstance(weight, int | float) and 0 <= weight <= _LARGEST_WEIGHT):
                    return f"its metrics lack '{key}' as a number from 0 to 2^53"
        return None

    def _form(self, content: RecordDict) -> Hashable:
        ((key, metrics),) = content.metric_records.items()
        kinds = frozenset(
            (name, self._sums_lists and isinstance(value, list) and (len(value),))
            for name, value in metrics.items()
        )
        return key, kinds, self._trains and tuple(content.array_records)

    def _weighs(self, content: RecordDict) -> bool:
        return any(metrics[self._weight_keys[0]] for metrics in content.metric_records.values())

    def unfit(self, replies: Sequence[Message]) -> Iterator[tuple[Message, str]]:
        """Each with the cause."""
        sound = []
        for reply in replies:
            if fault := self._fault(reply.content):
                yield reply, fault
            elif self._is_stock:
                sound.append((reply, self._form(reply.content)))
        forms = Counter(form for _, form in sound)
        usual = max(forms, key=forms.__getitem__, default=None)
        weightless = not any(self._weighs(reply.content) for reply, form in sound if form == usual)
        for reply, form in sound:
            if form != usual:
                yield reply, "its records or metrics are not those of most other replies"
            elif weightless:
                yield reply, f"'{self._weight_keys[0]}' is 0 in all replies"
