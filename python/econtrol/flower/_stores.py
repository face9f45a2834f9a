"""Where a node's state waits between messages, since a ClientApp lives for only one."""

import logging
import mmap
import tempfile
from pathlib import Path
from typing import NamedTuple

from flwr.app import Context

from econtrol import _core
from econtrol.errors import Error
from econtrol.flower._parcels import OWN_KEY, parcel, parts_of

FOLDER_KEY = "econtrol-state-dir"

# Flower moves the context as one protobuf, which holds under 2 GiB. The rest is for the app.
_LARGEST_IN_CONTEXT = 2 * 10**9
_SLOW_IN_CONTEXT = 10**7
_log = logging.getLogger("flwr")


class Saved(NamedTuple):
    terms: bytes = b""
    state: bytes | memoryview = b""


class ContextStore:
    def __init__(self, context: Context) -> None:
        self._records = context.state

    def load(self) -> Saved:
        record = self._records.array_records.get(OWN_KEY)
        return Saved(**parts_of(record)) if record else Saved()

    def save(self, terms: bytes, node: object) -> None:
        size = _core.state_size(node)
        advice = f"set {FOLDER_KEY} in the node's config"
        if size > _LARGEST_IN_CONTEXT:
            raise Error(
                f"econtrol's state takes {size:,} bytes, too many for Flower's context; {advice}"
            )
        if size > _SLOW_IN_CONTEXT and OWN_KEY not in self._records:
            _log.warning("econtrol: Flower's context is slow to hold so large a state; %s", advice)
        self._records[OWN_KEY] = parcel(terms=terms, state=_core.state_export(node))


class FileStore:
    """The terms on one line, and then the state."""

    def __init__(self, folder: Path, context: Context) -> None:
        self._path = folder.expanduser() / f"econtrol-{context.run_id}-{context.node_id}.state"

    def load(self) -> Saved:
        if not self._path.exists() or self._path.stat().st_size == 0:
            return Saved()
        with self._path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return Saved(mapped.readline().rstrip(), memoryview(mapped)[mapped.tell() :])

    def save(self, terms: bytes, node: object) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._path.parent) as scratch:
            draft = Path(scratch, self._path.name)
            draft.touch(mode=0o600)  # the error vector derives from the node's private data
            with draft.open("wb") as file:
                file.writelines([terms, b"\n", _core.state_export(node)])
            draft.replace(self._path)
