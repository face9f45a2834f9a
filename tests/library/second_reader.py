"""A second reader of messages, written from docs/message-format.md."""

import itertools
import struct

import numpy as np

FORMATS = ["fp32", "bf16", "q8", "q4", "q2", "sign", "powers", "steps"]


def checksum(data):
    words = np.frombuffer(data + bytes(-len(data) % 4), "<u4")
    x = (words ^ np.arange(words.size, dtype="u4") * np.uint32(0x9E3779B1)) * np.uint32(0x85EBCA6B)
    x = (x ^ x >> 15) * np.uint32(0xC2B2AE35)
    return int((x ^ x >> 16).sum(dtype="u4"))


def philox(key, counter):
    x, mask = [counter >> 32 * i & 0xFFFFFFFF for i in range(4)], 0xFFFFFFFF
    for turn in range(7):
        first, second = x[0] * 0xD2511F53, x[2] * 0xCD9E8D57
        keys = (key + turn * 0x9E3779B9) & mask, ((key >> 32) + turn * 0xBB67AE85) & mask
        x = [
            second >> 32 ^ x[1] ^ keys[0],
            second & mask,
            first >> 32 ^ x[3] ^ keys[1],
            first & mask,
        ]
    return x


def leaf_entries(seed, leaf, length, count):
    taken = []
    for j in range(count):
        words = philox(seed, (leaf // 16 + 1 << 64) + 16 * (j // 2) + leaf % 16)
        place = (words[j % 2 * 2] | words[j % 2 * 2 + 1] << 32) * (length - j) >> 64
        for other in sorted(taken):
            place += other <= place
        taken.append(place)
    return sorted(taken)


def on_powers(levels, lowest, base):
    powers, square = np.ones(levels.size), base
    for bit in range(11):
        with np.errstate(over="ignore"):
            powers, square = powers * np.where(levels - 1 >> bit & 1, square, 1), square * square
    return np.where(levels > 0, lowest * powers, 0).astype("f4")


def signed(magnitudes, codes):
    return np.where(codes & 1, -magnitudes, magnitudes)


def panel_shape(rows, columns):
    def even(length, most):
        return -(-length // -(-length // most))

    narrow = even(min(rows, columns), 256)
    wide = even(max(rows, columns), min(65536 // narrow, 1024))
    return (narrow, wide) if rows <= columns else (wide, narrow)


def factor(bits, count):
    def unary(most=None):
        return sum(
            1 for _ in itertools.takewhile(lambda bit: not bit, itertools.islice(bits, most))
        )

    def run(length, shift):
        lows = sum(np.fromiter(bits, int, length) << plane for plane in range(shift))
        return lows + (np.array([unary() for _ in range(length)], int) << shift)

    shift, gaps = unary(10), unary(11)
    if gaps:
        sent = min(sum(next(bits) << i for i in range(count.bit_length())), count)
        places = np.cumsum(run(sent, gaps - 1) + 1) - 1
        codes = np.zeros(count, int)
        codes[places[places < count]] = run(sent, shift)[places < count] + 1
    else:
        codes = run(count, shift)
    codes = np.minimum(codes, 254)
    return np.where(codes & 1, (codes + 1) // 2, -codes // 2).astype("f4")


def layer(data, rows, columns):
    rank = data[0]
    weights = (np.frombuffer(data, "<u2", rank, 1).astype("u4") << 16).view("f4")
    sent = np.unpackbits(np.frombuffer(data, "u1")[1 + 2 * rank :], bitorder="little")
    bits = itertools.chain(sent.tolist(), itertools.repeat(1))
    lefts = [weight * factor(bits, rows) for weight in weights]
    return sum(np.outer(left, factor(bits, columns)) for left in lefts)


class Reader:
    def __init__(self, data):
        self.rest = self.opened = data

    def open(self, magic, names, layout):
        """An envelope's header."""
        self.opened = self.rest
        assert self.take(5) == magic + b"\1"
        return dict(zip(names.split(), self.fields(layout), strict=True))

    def close(self):
        summed = self.opened[: len(self.opened) - len(self.rest)]
        assert self.fields("<I") == (checksum(summed),)

    def take(self, size):
        assert size <= len(self.rest)
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken

    def fields(self, layout):
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def floats(self, count):
        return np.frombuffer(self.take(4 * count), "<f4")

    def bits(self, count):
        data = np.frombuffer(self.take(-(-count // 8)), "u1")
        return np.unpackbits(data, bitorder="little")[:count].astype(np.int64)

    def planes(self, count, width):
        bits, codes = self.bits(count * width), []
        for first in range(0, count, 16):
            size = min(16, count - first)
            group = bits[first * width : (first + size) * width].reshape(width, size)
            codes += list((1 << np.arange(width)) @ group)
        return np.array(codes, np.int64)

    def columns(self, width):
        by_column = self.bits(512 * width).reshape(width, 16, 32).transpose(1, 0, 2)
        return (by_column.reshape(16, 32, width) @ (1 << np.arange(width))).T.ravel()

    def values(self, count, name):
        if name == "fp32":
            return self.floats(count)
        if name == "bf16":
            return (np.frombuffer(self.take(2 * count), "<u2").astype("u4") << 16).view("f4")
        if name == "powers":
            lowest, base, width = self.fields("<ddB")
            codes = self.planes(count, width)
            return signed(on_powers(codes >> 1, lowest, base), codes)
        batches = []
        for first in range(0, count, 128):
            base, step = (*self.floats(1), np.float32(0)) if name == "sign" else self.floats(2)
            width = {"q8": 8, "q4": 4, "q2": 2, "sign": 1}[name]
            codes = self.planes(min(128, count - first), width)
            batches.append(signed(base + step * (codes >> 1).astype("f4"), codes))
        return np.concatenate(batches)

    def indices(self, count, dim):
        low_bits = min(max((dim - count) // count, 1).bit_length() - 1, 30)
        lows = self.planes(count, low_bits)
        ones = np.flatnonzero(self.bits(count + (dim - count >> low_bits)))
        j = np.arange(count)
        return ((ones - j) << low_bits) + lows + j

    def seeded_indices(self, count, dim):
        (seed,) = self.fields("<Q")
        size = 1 << min((-(-16 * dim // count) - 1).bit_length(), 30)
        return [
            leaf * size + place
            for leaf, kept in enumerate(self.take(-(-dim // size)))
            for place in leaf_entries(seed, leaf, min(size, dim - leaf * size), kept)
        ]

    def tile(self, count, name, ladder, shape, top=0):
        width, has_zero = shape & 127, shape >> 7
        if width in (0, 32):
            return self.floats(count) if width else np.zeros(count, "f4")
        codes = self.columns(width) if count == 512 else self.planes(count, width)
        if name == "steps":
            return signed(np.float32(*ladder) * ((codes >> 1) + 1 - has_zero).astype("f4"), codes)
        levels = np.minimum(max(top + 1 - 2 ** (width - 1), 0) + (codes >> 1), top)
        return signed(on_powers(levels * (codes >> 1 >= has_zero), *ladder), codes)

    def tiles(self, dim, name):
        ladder = self.fields("<dd" if name == "powers" else "<f")
        counts = [min(512, dim - first) for first in range(0, dim, 512)]
        shapes = [self.fields("<BH" if name == "powers" else "<B") for _ in counts]
        listed = zip(counts, shapes, strict=True)
        return np.concatenate([self.tile(count, name, ladder, *shape) for count, shape in listed])

    def number(self):
        (byte,) = self.take(1)
        return byte if byte < 128 else byte - 128 + 128 * self.number()

    def matrices(self, dim):
        listed, found = [], []
        while sum(rows * columns for rows, columns, *_ in listed) < dim:
            listed.append([self.number() for _ in range(4)])
        for rows, columns, layers, size in listed:
            matrix = np.zeros((rows, columns), "f4")
            height, width = panel_shape(rows, columns)
            for i, j, _ in itertools.product(
                range(0, rows, height), range(0, columns, width), range(layers)
            ):
                panel = matrix[i : i + height, j : j + width]
                panel += layer(self.take(size), *panel.shape)
            found.append(matrix.ravel())
        return np.concatenate(found)

    def part(self, dim):
        """Its vector, and whether it is for h alone."""
        encoding, values, count = self.fields("<BBI")
        m, name = np.zeros(dim, "f4"), FORMATS[values]
        if encoding & 127 == 0:
            m = self.floats(dim)
        elif encoding & 127 == 4:
            m = self.matrices(dim)
        elif encoding & 127 == 3:
            m = self.tiles(dim, name)
        elif encoding & 127 == 2:
            indices = self.seeded_indices(count, dim)
            m[indices] = self.floats(count)
        elif count:
            kept = self.values(count, name)
            m[self.indices(count, dim)] = kept
        return m, encoding > 127


def message_at(reader):
    """The header, the parts' vectors, and the slice of h."""
    header = reader.open(b"ECTL", "parts hash client round dim slice_length beta", "<BIIQQIf")
    parts, header["for_h"] = zip(
        *(reader.part(header["dim"]) for _ in range(header["parts"])), strict=True
    )
    h_slice = reader.floats(header["slice_length"])
    reader.close()
    return header, parts, h_slice


def read_message(data):
    reader = Reader(data)
    message = message_at(reader)
    assert reader.rest == b""
    return message
