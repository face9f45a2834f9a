"""Finds the replies on which a stock strategy would stop the run, or average NaN into the model."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from flwr.app import Message, RecordDict

_LARGEST_WEIGHT = 2**53


def _weight(content: RecordDict, key: str) -> float | None:
    weight = next((found[key] for found in content.metric_records.values() if key in found), None)
    return weight if isinstance(weight, int | float) and 0 <= weight <= _LARGEST_WEIGHT else None


def _form(content: RecordDict) -> Hashable:
    arrays = frozenset(
        (key, frozenset((name, array.shape, array.stype) for name, array in record.items()))
        for key, record in content.array_records.items()
    )
    metrics = frozenset(
        (key, frozenset((name, isinstance(v, list) and (len(v),)) for name, v in record.items()))
        for key, record in content.metric_records.items()
    )
    return arrays, metrics


def unfit(replies: Sequence[Message], weight_key: str) -> Iterator[tuple[Message, str]]:
    """Each with the cause. The strategy takes the weighted mean of replies that have one form."""
    weighed = []
    for reply in replies:
        if _weight(reply.content, weight_key) is None:
            yield reply, f"its metrics lack '{weight_key}' as a number from 0 to 2^53"
        else:
            weighed.append((reply, _form(reply.content)))
    forms = Counter(form for _, form in weighed)
    usual = max(forms, key=forms.__getitem__, default=None)
    weightless = not any(_weight(r.content, weight_key) for r, form in weighed if form == usual)
    for reply, form in weighed:
        if form != usual:
            yield reply, "its records or metrics are not those of most other replies"
        elif weightless:
            yield reply, f"'{weight_key}' is 0 in all replies"
