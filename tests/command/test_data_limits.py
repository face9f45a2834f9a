"""Each limit on data is met with a message, under a cap on memory and time."""

import bz2
import gzip
import io
import os
import resource
import struct
from pathlib import Path

import numpy as np
import pytest

from running import COMMAND, refusal

MIB = 1 << 20
# The sanitizers reserve terabytes of addresses.
SANITIZED = b"__asan_init" in COMMAND.read_bytes()


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (1000 * MIB, 1000 * MIB))


def capped_refusal(flags=""):
    alone = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    return refusal(f"train data {flags}", preexec_fn=cap, env=alone)


def npy_header(*shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": "|u1", "fortran_order": False, "shape": shape}
    )
    return file.getvalue()


def numbered(form, count):
    return b"".join(form % i for i in range(count))


LIMITS = {
    "unpacked size": (lambda: bz2.compress(bytes(8 * MIB)) * 999, "", "limit of 256 MiB and 500"),
    "line": (lambda: b"1,2\n" + b"1" * (128 * MIB + 1), "", "line 2: it is longer than the limit"),
    "open quote": (lambda: b'1,2\n"' + b"3,4\n" * MIB, "", "line 2: a quote opens"),
    "columns": (lambda: b"1," * 4 * MIB + b"1", "--separator comma", "limit of 4194304 columns"),
    "npy columns": (lambda: npy_header(1, 5 * MIB) + bytes(5 * MIB), "", "limit of 4194304"),
    "index": (lambda: b"0 1:1\n1 2147483647:1\n", "", "line 2: '2147483647:1' has an index past"),
    "claimed index": (lambda: b"0 1:1\n1 99999999:1\n", "", "line 2: index 99999999 is past"),
    "claimed npy": (lambda: npy_header(2**30, 2**30) + b"1", "", "truncated: its header promises"),
    "claimed rows": (lambda: npy_header(2**31, 2), "", "claims more than 2147483647"),
    "claimed header": (lambda: b"\x93NUMPY\2\0\xff\xff\xff\xff{", "", "truncated within"),
    "claimed IDX": (lambda: struct.pack(">3I", 0xD02, 2**30, 2**30), "", "its header promises"),
    "classes": (lambda: numbered(b"%d 1:1\n", 65537), "--model logistic", "at most 65536 classes"),
    "text classes": (lambda: numbered(b"1,c%d\n", 65537), "--categorical 2", "is 65536 classes"),
    "parameters": (lambda: b"0 1:1\n1 60000000:1\n", "--model mlp:1000000", "parameters is past"),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_a_limit_is_met_with_a_message(limit):
    make, flags, cause = LIMITS[limit]
    Path("data").write_bytes(make())
    message = capped_refusal(flags)
    Path("data").unlink()
    assert cause in message


def test_a_file_beyond_the_memory_is_refused_unread():
    with Path("data").open("wb") as hollow:
        hollow.truncate(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    message = capped_refusal()
    Path("data").unlink()
    assert "half this machine's memory" in message


def test_a_test_file_cannot_claim_the_memory():
    Path("data").write_bytes(
        b"".join(b"%d" % i + numbered(b" %d:1", 400000) + b"\n" for i in (0, 1))
    )
    Path("test").write_bytes(gzip.compress(b"1\n" * 10**6, 1))
    assert "1000000 rows of 400000 features" in capped_refusal("--test test")
