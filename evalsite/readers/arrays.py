"""Reader of NumPy arrays, which have no IDs: labels in 1-D; probabilities or one-hot expected labels in 2-D."""

import io
import math
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evalsite.readers.conversion import convert_arrow_column, convert_python_column
from evalsite.readers.source import ReadRequest, Source, make_row_numbers


def read_npy(data: bytes, request: ReadRequest) -> Source:
    """Return the `Source` of the .npy file `data`. The array is a view of `data`; `np.load` would copy it."""
    try:
        stream, npy = io.BytesIO(data), np.lib.format
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(stream)
        array = np.frombuffer(data, dtype, math.prod(shape), stream.tell()).reshape(
            shape, order="F" if is_fortran else "C"
        )
    except (ValueError, OverflowError) as error:
        request.raise_problem(
            f"cannot be read as a NumPy array: {error}",
            "Save a numeric array, or convert text with .astype(str).",
            code="unreadable_file",
        )
    return read_array(array, request)


def read_array(array: NDArray[Any], request: ReadRequest) -> Source:
    """Return a `Source` with `array` as the value column of `request`. Raise for an unsupported shape or dtype."""
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    one_hot_width = 0
    if request.is_for_items and (indices := _decode_one_hot(array)) is not array:
        array, one_hot_width = indices, len(array[0]) if len(array) else 0
    is_numeric = array.dtype.kind in "biuf"
    if is_numeric:
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.ndim == 2 and is_numeric and array.shape[1] and not request.is_for_items:
        values = pa.FixedSizeListArray.from_arrays(array.ravel(), array.shape[1])
    elif array.ndim != 1 or array.dtype.kind in "Vc":
        remedy = "Provide one label for each item, or one-hot rows with exactly one 1. "
        remedy += "Predictions may be a matrix of probabilities."
        request.raise_problem(
            f"unsupported array with dtype {array.dtype} and shape {array.shape}", remedy, code="invalid_array_shape"
        )
    elif is_numeric:
        values = convert_arrow_column(pa.array(array), request.value_column, request)
    else:
        values = convert_python_column(array.tolist(), request.value_column, request)
    positions = make_row_numbers(len(array))
    return Source(request.file, {request.value_column: values}, (), positions, "row", one_hot_width=one_hot_width)


def _decode_one_hot(array: NDArray[Any]) -> NDArray[Any]:
    """Return the index of the 1 in each row if every row is one-hot, otherwise `array`."""
    matrix = array
    if array.dtype == object and array.size and isinstance(array[0], list | tuple):
        with suppress(ValueError):  # rows of unequal length are lists of accepted answers
            matrix = np.array(array.tolist())
    if matrix.ndim != 2 or matrix.shape[1] < 2 or matrix.dtype.kind not in "biuf":
        return array
    is_one_hot = (np.count_nonzero(matrix, axis=1) == 1).all() and (matrix.max(axis=1) == 1).all()
    return np.asarray(matrix.argmax(axis=1)) if is_one_hot else array
