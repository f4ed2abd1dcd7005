"""The pydantic types of a plan's values, which accept the forms that users write, and the base of its models."""

import codecs
import re
import unicodedata
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from evalsite.utils.formatting import format_suggestion, format_value_list, quote_value

_MAX_REPORTED_UNKNOWN_KEYS = 5
_MIN_KEY_SIMILARITY = 0.4  # of a key that is suggested for an unknown one
_Entry = TypeVar("_Entry")


class CompositeName(str):
    """The name of a key column that is made by joining the columns `parts`. A plan writes it as their list."""

    parts: tuple[str, ...]

    @classmethod
    def from_parts(cls, parts: Sequence[str]) -> Self:
        """Return the name of the column that joins the columns `parts`."""
        name = cls(" + ".join(parts))
        name.parts = tuple(parts)
        return name


def get_name_parts(name: str | None) -> tuple[str, ...]:
    """Return the names of the input columns that the key column `name` is read from."""
    if isinstance(name, CompositeName):
        return name.parts
    return (name,) if name else ()


def _parse_key_name(value: Any, validate_name: ValidatorFunctionWrapHandler) -> str:
    value = value.parts if isinstance(value, CompositeName) else value
    parts = [validate_name(part) for part in (value if isinstance(value, list | tuple) and value else [value])]
    if len(set(parts)) < len(parts):
        raise ValueError(f"duplicate column in the composite key {format_value_list(parts)}")
    return CompositeName.from_parts(parts) if len(parts) > 1 else parts[0]


def _serialize_key_name(name: str) -> str | tuple[str, ...]:
    return name.parts if isinstance(name, CompositeName) else name


def _normalize_scalar(value: Any) -> Any:
    """Convert a number or boolean to its text, and strip and NFC-normalize a string, as the readers do with cells."""
    if isinstance(value, bool | int | float):
        return str(value).lower()
    return unicodedata.normalize("NFC", value.strip()) if isinstance(value, str) else value


def _wrap_scalar_in_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _normalize_encoding(name: str) -> str:
    try:
        "".encode(name)  # `codecs.lookup` also accepts codecs that are not text encodings
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"unknown text encoding {quote_value(name)}. Try cp1252, utf-16 or shift_jis") from None


def _normalize_site_url(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s?#]+", url):
        raise ValueError(f"expected a URL that starts with https:// and has no spaces, ? or #, got {quote_value(url)}")
    return url.removesuffix("/index.html").rstrip("/") + "/"


def _expand_bin_columns(bins: Any) -> Any:
    """Convert a column name, or a list of them, to a mapping from each name to no edges."""
    bins = _wrap_scalar_in_list(bins)
    return dict.fromkeys(bins, ()) if isinstance(bins, list | tuple) else bins


def _validate_increasing(edges: tuple[float, ...]) -> tuple[float, ...]:
    if list(edges) != sorted(set(edges)):
        raise ValueError(f"bin edges must be strictly increasing, got {list(edges)}")
    return edges


NonEmptyTuple = Annotated[tuple[_Entry, ...], Field(min_length=1)]
PlanValue = Annotated[str, BeforeValidator(_normalize_scalar)]
PlanName = Annotated[str, Field(min_length=1), BeforeValidator(_normalize_scalar)]
PlanValues = Annotated[tuple[PlanValue, ...], BeforeValidator(_wrap_scalar_in_list)]
PlanNames = Annotated[tuple[PlanName, ...], BeforeValidator(_wrap_scalar_in_list)]
ValuesByColumn = dict[PlanName, Annotated[NonEmptyTuple[PlanValue], BeforeValidator(_wrap_scalar_in_list)]]
KeyColumnName = Annotated[PlanName, WrapValidator(_parse_key_name), PlainSerializer(_serialize_key_name)]
EncodingName = Annotated[str, AfterValidator(_normalize_encoding)]
NonNegativeFloat = Annotated[float, Field(ge=0, allow_inf_nan=False)]
FiniteFloat = Annotated[float, Field(allow_inf_nan=False)]
BinEdges = Annotated[
    tuple[FiniteFloat, ...],
    BeforeValidator(lambda edges: () if edges is None else edges),
    AfterValidator(_validate_increasing),
]
BinsByColumn = Annotated[dict[PlanName, BinEdges], BeforeValidator(_expand_bin_columns)]
InputPath = Annotated[str, Field(pattern=r"^[^\x00]+$")]
SiteUrl = Annotated[str, AfterValidator(_normalize_site_url)]
ErrorPolicy = Literal["reject", "incorrect"]


class FrozenModel(BaseModel):
    """An immutable model that rejects an unknown key and suggests the nearest known one."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, data: Any) -> Any:
        known_keys = list(cls.model_fields)
        if isinstance(data, dict) and (unknown_keys := [str(key) for key in data if key not in known_keys]):
            message = "".join(
                f"unknown key {quote_value(key)}. {format_suggestion(key, known_keys, _MIN_KEY_SIMILARITY)}"
                for key in unknown_keys[:_MAX_REPORTED_UNKNOWN_KEYS]
            )
            raise ValueError(f"{message}The keys are: {', '.join(known_keys)}")
        return data
