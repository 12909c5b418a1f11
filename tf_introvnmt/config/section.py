"""The base of every group of settings, and the types that several groups use."""

from collections.abc import Collection
from typing import Annotated

import pydantic

Fraction = Annotated[float, pydantic.Field(ge=0, lt=1)]

_Scalar = bool | int | float | str | None
PluginOptions = dict[str, _Scalar | list[_Scalar]]


class Section(pydantic.BaseModel):
    """Settings that are checked when they are made, cannot change, and have no unknown key."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def one_of(names: Collection[str]) -> pydantic.AfterValidator:
    """An annotation that lets a string be only one of the `names`."""

    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"it should be one of {', '.join(names)}")
        return name

    return pydantic.AfterValidator(check)
