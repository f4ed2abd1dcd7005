"""Access to fields of nested records by a dotted name, such as `response.choices.0.text`."""

from collections.abc import Container, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def split_first_key(path: Sequence[str], keys: Container[str]) -> tuple[str, Sequence[str]]:
    """Return the first key of `path` and the rest of it. A key may contain dots, so the longest in `keys` wins."""
    for length in range(len(path), 1, -1):
        if (key := ".".join(path[:length])) in keys:
            return key, path[length:]
    return path[0], path[1:]


def get_nested_value(value: Any, path: Sequence[str]) -> Any:
    """Return the field of `value` at `path`, or None if it is missing.

    A key that is not an index is applied to each member of a list.
    """
    if not path:
        return value
    key, rest = split_first_key(path, value if isinstance(value, dict) else ())
    if isinstance(value, dict):
        return get_nested_value(value.get(key), rest)
    if not isinstance(value, list | tuple | np.ndarray):
        return None
    if key.isdecimal():
        return get_nested_value(value[int(key)], rest) if int(key) < len(value) else None
    return [get_nested_value(member, path) for member in value]


def get_nested_column(values: pa.Array, path: Sequence[str]) -> pa.Array:
    """Return the field at `path` of each of the Arrow `values`, with null where it is missing."""
    if not path:
        return values
    key, rest = split_first_key(path, values.type.names if pa.types.is_struct(values.type) else ())
    if pa.types.is_struct(values.type) and key in values.type.names:
        return get_nested_column(pc.struct_field(values, [values.type.get_field_index(key)]), rest)
    if is_list_array(values) and key.isdecimal():
        is_long_enough = pc.greater(pc.list_value_length(values), int(key))
        return get_nested_column(
            pc.list_element(values.take(pc.if_else(is_long_enough, np.arange(len(values)), None)), int(key)), rest
        )
    return pa.array([get_nested_value(value, path) for value in values.to_pylist(maps_as_pydicts="lossy")])


def is_list_array(values: pa.Array) -> bool:
    """Return whether `values` has a list, large list or fixed-size list type."""
    return any(
        predicate(values.type) for predicate in (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    )
