"""The JSON files of a models folder, each of which states its format."""

from typing import ClassVar, Self

from pydantic import BaseModel, ValidationError

from genet_core.errors import ModelError


class _Stamp(BaseModel):
    format: int


class Record(BaseModel, frozen=True):
    """A JSON file of the models folder. One of a newer format is refused before it is read."""

    FORMAT: ClassVar[int] = 1
    format: int = 1

    @classmethod
    def parse(cls, content: bytes, name: str) -> Self:
        try:
            if (found := _Stamp.model_validate_json(content).format) > cls.FORMAT:
                raise ModelError(
                    f"{name} has format {found}, and this GENET reads format {cls.FORMAT}: "
                    "upgrade genet-recommender"
                )
            return cls.model_validate_json(content)
        except ValidationError as error:
            raise ModelError(f"{name} is damaged: {error.errors()[0]['msg']}") from error

    def encode(self) -> bytes:
        return self.model_dump_json(indent=2).encode()
