"""Downscaled JPEG copies of the items' images, with the EXIF orientation applied and all metadata removed."""

import base64
import hashlib
import io
import logging
import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from evalsite import limits
from evalsite.alignment.images import Images

logger = logging.getLogger(__name__)
_MAX_COPY_SIDE, _MAX_THUMBNAIL_SIDE = 512, 160  # in pixels
_HIGH_QUALITY_SIDE_LIMIT = 128  # a smaller image is saved with little loss
_MAX_THREAD_COUNT = 8
# Other formats, such as EPS, would run an external program.
_SUPPORTED_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF")


def write_images(images: Images, site_directory: Path) -> tuple[dict[str, str], str]:
    """Write a copy of each of `images` under `site_directory`, or raise for oversized or undecodable images.

    Return the SHA-256 of each copy by path, and one SHA-256 of all the originals.
    """
    image_count = len(images.originals)
    is_oversized, is_undecodable = np.zeros(image_count, bool), np.zeros(image_count, bool)
    (site_directory / images.get_site_path(0)).parent.mkdir(parents=True, exist_ok=True)

    def write_copy(index: int) -> tuple[str, bytes]:
        try:
            original = images.read(index)
            jpeg = _convert_to_jpeg(original, _MAX_COPY_SIDE)
        except Image.DecompressionBombError:
            is_oversized[index] = True
        except (OSError, ValueError, SyntaxError, TypeError, EOFError):
            is_undecodable[index] = True
        else:
            (site_directory / images.get_site_path(index)).write_bytes(jpeg)
            return hashlib.sha256(jpeg).hexdigest(), hashlib.sha256(original.getbuffer()).digest()
        return "", b""

    hash_by_path = {}
    originals_digest = hashlib.sha256()
    executor = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREAD_COUNT))
    try:
        with warnings.catch_warnings(action="ignore"):  # about malformed metadata, and sizes that are rejected below
            for index, (copy_hash, original_hash) in enumerate(executor.map(write_copy, range(image_count))):
                hash_by_path[images.get_site_path(index)] = copy_hash
                originals_digest.update(original_hash)
                logger.info("Copying the images", extra={"done": index + 1, "total": image_count})
    finally:
        executor.shutdown(cancel_futures=True)
    cause = f"exceeds the limit of {limits.MAX_IMAGE_PIXELS:,} pixels"
    images.raise_for_images(is_oversized, cause, "Scale it down.", code="limit_exceeded")
    remedy = f"Save a complete file in one of these formats: {', '.join(_SUPPORTED_FORMATS)}."
    images.raise_for_images(is_undecodable, "cannot be decoded", remedy, code="undecodable_image")
    return hash_by_path, originals_digest.hexdigest()


def create_thumbnail_uri(image_path: Path) -> str:
    """Return a thumbnail of the image `image_path` as a data URI, for the report's pages."""
    jpeg = _convert_to_jpeg(io.BytesIO(image_path.read_bytes()), _MAX_THUMBNAIL_SIDE)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _convert_to_jpeg(original: io.BytesIO, max_side: int) -> bytes:
    image: Image.Image = Image.open(original, formats=_SUPPORTED_FORMATS)
    if image.width * image.height > limits.MAX_IMAGE_PIXELS:
        raise Image.DecompressionBombError
    # A JPEG can be decoded at half its size or less, which is much faster.
    width, height = (max(side * max_side // max(image.size), 1) for side in image.size)
    image.draft(None, (width, height))
    ImageOps.exif_transpose(image, in_place=True)
    image = _convert_to_8_bit(image)
    image.thumbnail((max_side, max_side), Image.Resampling.BILINEAR)
    image.info.clear()
    stream, is_small = io.BytesIO(), max(image.size) < _HIGH_QUALITY_SIDE_LIMIT
    image.save(stream, "JPEG", quality=98 if is_small else 80, subsampling=0 if is_small else 2)
    return stream.getvalue()


def _convert_to_8_bit(image: Image.Image) -> Image.Image:
    """Return `image` in mode L or RGB, composited on white if it has transparency."""
    if image.mode.startswith(("I", "F")):  # `convert` would clip every value above 255 to white
        values = np.nan_to_num(np.asarray(image, np.float32))
        return Image.fromarray(np.interp(values, (values.min(), values.max()), (0, 255)).astype(np.uint8))
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return image if image.mode in ("L", "RGB") else image.convert("RGB")
