"""The methods in float64, each in its own paper's form."""

import numpy as np

from definitions import SPECS, Compressor

METHODS = [
    "sgd", "compressed-sgd", "ec", "ec-ideal", "ec-approximate", "econtrol", "ec-double", "ef21",
    "ef21-sgdm", "ef21-sgd2m", "diana", "choco", "neolithic", "damped",
]  # fmt: skip
ZERO, GRADIENT = "zero", "gradient"
WARMUP, REPEATS = 3, 3


class Reference:
    """One client. `step` returns what the client stands for in the server's mean.

    `compress` checks that the library's next part is a value of C at the reference's own input, and
    goes on with it. So the random draws are shared, and nothing else.
    """

    def __init__(self, method, spec, dim, eta, beta, start):
        self.method, self.compressor, self.eta, self.beta = method, Compressor(spec), eta, beta
        self.scale = 1 if method in ("compressed-sgd", "diana") else self.compressor.scale(dim)
        self.e, self.h, self.round = np.zeros(dim), np.zeros(dim), 0
        usual = method.startswith(("ec-", "ef21", "econtrol"))
        self.starts_at_gradient = start == GRADIENT if start else usual

    def compress(self, v):
        m = self.parts.pop(0).astype(float)
        self.compressor.assert_outcome(v, m / self.scale, 1e-6 * max(1, np.abs(self.e).max()))
        return m

    def step(self, g, parts):
        self.parts, self.round = list(parts), self.round + 1
        if self.round == 1:
            self.u = self.z = g
        if self.round == 1 and self.starts_at_gradient:
            np.testing.assert_array_equal(parts, [g])
            self.h = g
            return g
        warming = self.method == "ec-approximate" and self.round <= WARMUP
        share = getattr(self, "ef21" if warming else self.method.replace("-", "_"))(g)
        assert not self.parts
        return share

    def compressed_sgd(self, g):
        return self.compress(g)

    def ec(self, g):
        m = self.compress(self.e + g - self.h)
        self.e = self.e + g - self.h - m
        return self.h + m

    def econtrol(self, g):
        m = self.compress(self.eta * self.e + g - self.h)
        self.e, self.h = self.e + g - self.h - m, self.h + m
        return self.h

    def ec_double(self, g):
        share = self.ec(g)
        self.h = self.h + self.compress(g - self.h)
        return share

    def ef21(self, g):
        self.h = self.h + self.compress(g - self.h)
        return self.h

    def ef21_sgdm(self, g):
        self.u = (1 - self.eta) * self.u + self.eta * g
        return self.ef21(self.u)

    def ef21_sgd2m(self, g):
        self.u = (1 - self.eta) * self.u + self.eta * g
        self.z = (1 - self.eta) * self.z + self.eta * self.u
        return self.ef21(self.z)

    def diana(self, g):
        m, h = self.compress(g - self.h), self.h
        self.h = h + self.compressor.scale(g.size) * m
        return h + m

    def neolithic(self, g):
        sent = np.zeros_like(g)
        for _ in range(REPEATS):
            sent += self.compress(g + self.e - sent)
        self.e = self.e + g - sent
        return sent

    def damped(self, g):
        m, h = self.compress(self.eta * self.e + g - self.h), self.h
        self.e, self.h = self.e + g - h - m, h + self.beta * m
        return h + m

    sgd, ec_ideal, ec_approximate, choco = compressed_sgd, ec, ec, ef21


def takes(method, spec):
    return {"sgd": spec == "none", "diana": Compressor(spec).unbiased}.get(method, True)


PAIRS = [(method, spec) for method in METHODS for spec in SPECS if takes(method, spec)]
