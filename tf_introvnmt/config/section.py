"""The base of every group of settings, and the types that several groups use."""

from collections.abc import Collection
from typing import Annotated, Any

import pydantic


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


def described_as(description: str) -> pydantic.WrapValidator:
    """An annotation that gives a wrong value one message, in place of one per type it may have."""

    def check(value: Any, validate: pydantic.ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(value)
        except pydantic.ValidationError:
            raise ValueError(f"it should be {description}") from None

    return pydantic.WrapValidator(check)


def _split_names(value: object) -> object:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",")]
    return () if value is None else value


Fraction = Annotated[float, pydantic.Field(ge=0, lt=1)]
PartNames = Annotated[
    tuple[str, ...],
    described_as("a list of names, such as [encoder]"),
    pydantic.BeforeValidator(_split_names),
]

_Scalar = bool | int | float | str | None
_PluginOption = Annotated[
    _Scalar | list[_Scalar], described_as("a number, a text, true, false, null or a list of those")
]
PluginOptions = dict[str, _PluginOption]
