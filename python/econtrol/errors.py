"""What the library raises. A call that raises an Error changes nothing."""


class Error(ValueError):
    """A bad argument, or one of the cases below."""


class NotFiniteError(Error):
    """The input holds NaN or infinity."""


class TooLargeError(Error):
    """A finite value is too large to carry on with in fp32."""


class MalformedError(Error):
    """A message or saved state is cut short or damaged."""


class ForeignError(Error):
    """A message or saved state was made for other settings, or by a later version."""


class OutOfOrderError(Error):
    """A message is repeated, or one before it is missing."""


class DeviceError(RuntimeError):
    """CUDA reported an error. The client or server is of no further use."""
