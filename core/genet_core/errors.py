"""One exception tree. Every message says what is wrong and what to do about it."""

QUOTED = 40  # A message quotes at most this many characters of a value.


class GenetError(Exception):
    """A mistake that the user can mend; shown without a traceback."""


class DataError(GenetError):
    """An input table or setting cannot be used."""


class ModelError(GenetError):
    """A model version is missing, damaged or of another format."""


class RequestError(GenetError):
    """One field of a request cannot be used."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(f"{field}: {message}")
        self.field = field
        self.message = message
