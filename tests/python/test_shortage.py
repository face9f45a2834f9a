"""Each of Python's allocations within a call of the extension fails in turn."""

import itertools
from array import array

import pytest

from econtrol import _core
from econtrol._settings import pack

hooks = pytest.importorskip("_testcapi")

SETTINGS = pack({"w": (20, 30), "b": (9,)}, "econtrol", "topk:5%", {"start": "zero"})


def ones():
    return [array("f", [1] * 600), array("f", [1] * 9)]


def at_last(call, *arguments, handle=None):
    """The call's result. Each failure before it must leave the handle as it was."""
    before = handle and _core.state_export(handle)
    for nth in itertools.count():
        hooks.set_nomemory(nth, nth + 1)
        try:
            result = call(*arguments)
        except MemoryError:
            result = MemoryError
        finally:
            hooks.remove_mem_hooks()
        if result is not MemoryError:
            assert nth > 0
            return result
        assert before == (handle and _core.state_export(handle))


def test_a_round_of_a_client_and_a_server():
    client = at_last(_core.client_create, SETTINGS, 0)
    server = at_last(_core.server_create, SETTINGS, 1)
    message = at_last(_core.client_encode, client, ones(), handle=client)
    assert message == _core.client_encode(_core.client_create(SETTINGS, 0), ones())
    direction, decoded = ones(), array("f", [0] * 609)
    at_last(_core.server_aggregate, server, [message], direction, handle=server)
    at_last(_core.message_decode, message, 609, decoded)
    assert direction[0] + direction[1] == decoded
    assert at_last(_core.state_export, client) == _core.state_export(client)


def test_a_message_that_is_shorter_than_its_room_is_not_lost():
    client, twin = (_core.client_create(pack(609, "ec", "threshold:2", {}), 0) for _ in range(2))
    message = at_last(_core.client_encode, client, ones(), handle=client)
    assert message == _core.client_encode(twin, ones())
    assert len(message) < _core.client_message_bound(client)
