"""The compressors in float64, straight from their definitions."""

import math
from fractions import Fraction

import numpy as np

SPECS = [
    "none",
    "topk:10%",
    "randk:10%",
    "randk-biased:30%",
    "adaptive",
    "round-unbiased:4",
    "round-unbiased:1.3",
    "round-biased:2",
    "round-biased:10",
    "natural",
    "dither-exp:4,base=3,norm=inf",
    "dither-exp:40,base=1.2,norm=1.5",
    "dither-natural:3",
    "topk-dither:25%,levels=2",
    "threshold:0.5",
    "round-int:3",
    "dither-biased",
    "sign",
]


class Compressor:
    def __init__(self, spec):
        head, *options = spec.split(",")
        self.name, _, self.value = head.partition(":")
        given = {key: float(value) for key, value in (each.split("=") for each in options)}
        self.base, self.p = given.get("base", 2), given.get("norm", 2)
        self.levels = int(given.get("levels", 15))
        if self.name.startswith("dither-") and self.value:
            self.levels = int(self.value)
        if self.name in ("round-unbiased", "round-biased"):
            self.base = float(self.value)
        self.unbiased = self.name in (
            "none", "randk", "round-unbiased", "natural", "dither-exp", "dither-natural"
        )  # fmt: skip

    def keep(self, dim):
        if self.value.endswith("%"):
            return math.ceil(Fraction(self.value[:-1]) * dim / 100)
        return min(int(self.value), dim)

    def top_k(self, v):
        kept = np.zeros_like(v)
        order = np.argsort(-np.abs(v), kind="stable")[: self.keep(v.size)]
        kept[order] = v[order]
        return kept

    def growth(self, count):
        u = count ** (1 / min(self.p, 2)) * self.base ** (1 - self.levels)
        return (self.base + 1 / self.base + 2) / 4 + u * min(1, u)

    def scale(self, dim):
        """What makes it contractive."""
        if self.name == "randk":
            return self.keep(dim) / dim
        if self.name in ("round-unbiased", "natural"):
            return 4 / (self.base + 1 / self.base + 2)
        if self.name == "dither-biased":
            return 1 / dim
        if "dither" in self.name:
            return 1 / self.growth(self.keep(dim) if "topk" in self.name else dim)
        return 1

    def fixed_width_bits(self, v):
        """Of the plainest message that the definition allows."""
        dim, name = v.size, self.name
        index = math.ceil(math.log2(dim))
        level = 1 + self.levels.bit_length()
        if name in ("topk", "topk-dither"):
            return self.keep(dim) * (index + (32 if name == "topk" else level))
        if name in ("sign", "dither-biased"):
            return dim * (1 if v.all() else 2)
        if name in ("natural", "round-biased", "round-unbiased"):
            return dim * (1 + math.ceil(math.log2(math.log(2**254, self.base) + 1)))
        if name == "round-int":
            return dim * math.ceil(math.log2(2 * round(np.abs(v).max() * float(self.value)) + 1))
        if name in ("adaptive", "threshold"):
            return (index + 32) * (np.count_nonzero(self.choices(v)[0]) if self.value else 1)
        if name.startswith("randk"):
            return 32 * self.keep(dim)
        return dim * (32 if name == "none" else level)

    def choices(self, v):
        """Each entry becomes the first of these or, with the chance that is third, the second."""
        size, sign, zeros = np.abs(v), np.sign(v), np.zeros_like(v)
        if self.name.startswith("randk"):
            share = self.keep(v.size) / v.size
            return zeros, v / (share if self.unbiased else 1), zeros + share
        if self.name == "adaptive":
            return zeros, v, size / (size.sum() or 1)
        if self.name in ("natural", "round-unbiased", "round-biased"):
            reach = int(math.log(2**127, self.base))
            ladder = self.base ** np.arange(-reach, reach + 1.0)
        elif "dither" in self.name and self.value:
            size = np.abs(self.top_k(v)) if "topk" in self.name else size
            top = size.max() or 1
            norm = top * np.linalg.norm(size / top, self.p) or 1
            ladder = norm * self.base ** np.arange(1.0 - self.levels, 1)
        else:
            return self.exactly(v), self.exactly(v), zeros
        ladder = np.append(0, ladder)
        below = np.minimum(np.searchsorted(ladder, size, "right") - 1, ladder.size - 2)
        low, high = ladder[below], ladder[below + 1]
        chance = (size - low) / (high - low)
        if self.name == "round-biased":
            low = high = np.where(chance < 0.5, low, high)
        return sign * low, sign * high, chance

    def exactly(self, v):
        if self.name == "topk":
            return self.top_k(v)
        if self.name == "threshold":
            return v * (np.abs(v) >= float(self.value))
        if self.name == "round-int":
            return np.rint(v * float(self.value)) / float(self.value)
        if self.name == "none":
            return v
        return np.sign(v) * (np.abs(v).mean() if self.name == "sign" else np.linalg.norm(v))

    def moments(self, v):
        """E g, and each entry's variance."""
        low, high, chance = self.choices(v)
        return low + chance * (high - low), chance * (1 - chance) * (high - low) ** 2

    def assert_outcome(self, v, m, slack=0.0):
        """m is a value of C(v), for a v that is known to within the slack."""
        found = np.zeros(v.size, bool)
        nudges = np.random.default_rng(0).choice([-1, 1], (12, v.size))
        for nudge in [0, 1, -1, *nudges]:
            for choice in self.choices(v + nudge * (slack + 1e-6 * np.abs(v)))[:2]:
                found |= np.isclose(m, choice, rtol=2e-5, atol=slack * 2 * v.size)
            if found.all():
                break
        assert found.all(), (v[~found], m[~found])
        if self.name == "adaptive" or "k" in self.name:
            assert np.count_nonzero(m) <= (self.keep(v.size) if self.value else 1)
