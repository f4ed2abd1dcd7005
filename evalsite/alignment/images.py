"""Map the items to their images, and validate the paths. The images are decoded only when a site is built."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalsite import limits
from evalsite.errors import EvalsiteError, Problem
from evalsite.readers.source import Source
from evalsite.utils.formatting import quote_value
from evalsite.utils.string_arrays import Mask, has_match, to_numpy_mask

_URL_PATTERN = r"^(?i:[a-z][a-z\d+.-]+://|data:)"


@dataclass(frozen=True)
class Images:
    """The distinct images in one column of the items table."""

    items: Source
    column: str
    base_directory: Path  # of relative paths
    originals: pa.Array  # the distinct paths or image bytes
    original_indices: pa.Array  # for each item, its index in `originals`; null if it has no image

    @property
    def site_paths(self) -> pa.Array:
        """The path of each item's image in the site; blank if it has none."""
        site_paths = pa.array(map(self.get_site_path, range(len(self.originals))), pa.string())
        return site_paths.take(self.original_indices).fill_null("")

    @staticmethod
    def get_site_path(index: int) -> str:
        """Return the path in the site of the copy of `originals[index]`."""
        return f"evidence/images/{index}.jpg"

    @property
    def paths(self) -> list[str]:
        """The paths of the originals, as the items table gives them; empty if the column holds bytes."""
        return list(self.originals.to_pylist()) if self.originals.type == pa.string() else []

    def read(self, index: int) -> io.BytesIO:
        """Return the bytes of the image `originals[index]`."""
        original = self.originals[index].as_py()
        return io.BytesIO((self.base_directory / original).read_bytes() if isinstance(original, str) else original)

    def raise_for_images(self, original_mask: Mask, cause: str, remedy: str, *, code: str) -> None:
        """Raise `EvalsiteError` for the items whose image is in `original_mask`, a mask over `originals`, if any.

        `cause` continues the phrase "the image PATH".
        """

        def describe_image(row: int) -> str:
            if self.originals.type == pa.string():
                return f"the image {quote_value(self.items.get_cell_text(self.column, row))} {cause}"
            return f"the image {cause}"

        item_mask = to_numpy_mask(pa.array(original_mask).take(self.original_indices).fill_null(False))
        self.items.raise_for_rows(item_mask, describe_image, remedy, code=code)


def collect_images(items: Source, column: str, base_directory: Path) -> Images:
    """Return the images in `column` of `items`, which holds bytes or paths relative to `base_directory`.

    Raise `EvalsiteError` if a path is a URL or not a file, or if a limit is exceeded.
    """
    values = items.columns[column]
    encoded = pc.if_else(pc.equal(pc.binary_length(values), 0), None, values).dictionary_encode()
    if (image_count := len(encoded.dictionary)) > limits.MAX_IMAGE_COUNT:
        cause = f"{image_count:,} images exceed the limit of {limits.MAX_IMAGE_COUNT:,}"
        remedy = "Leave the column blank for some items, or evaluate a subset."
        raise EvalsiteError(Problem(cause, remedy, items.file, code="limit_exceeded"))
    images = Images(items, column, base_directory, encoded.dictionary, encoded.indices)
    if images.paths:
        _validate_image_paths(images)
    return images


def _validate_image_paths(images: Images) -> None:
    remedy = "evalsite does not fetch URLs. Download the images, and provide their local paths."
    images.raise_for_images(has_match(images.originals, _URL_PATTERN), "is a URL", remedy, code="image_url")
    sizes = np.array([_get_file_size(images.base_directory / path) for path in images.paths])
    remedy = "Check the path, which is relative to the directory of the items file."
    images.raise_for_images(sizes < 0, "is not a file", remedy, code="missing_image")
    cause = f"exceeds the limit of {limits.MAX_IMAGE_BYTES:,} bytes"
    images.raise_for_images(sizes > limits.MAX_IMAGE_BYTES, cause, "Scale it down.", code="limit_exceeded")


def _get_file_size(path: Path) -> int:
    """Return the size of `path` in bytes, or -1 if it is not an accessible regular file."""
    try:
        return path.stat().st_size if path.is_file() else -1
    except OSError:
        return -1
