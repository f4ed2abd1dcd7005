"""evaluation_manifest.json: the inputs, plan and versions that a site was built from, and the files that it has."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from evalsite.dataset.schema import Column, ExclusionCounts
from evalsite.errors import EvalsiteError, Problem
from evalsite.plan.model import FORMAT_VERSION
from evalsite.utils.filesystem import encode_json

MANIFEST_FILE = "evaluation_manifest.json"
GIT_ATTRIBUTES_FILE = ".gitattributes"
_BUILD_ID_LENGTH = 16


class Manifest(BaseModel):
    """The content of evaluation_manifest.json. The field names are its keys."""

    model_config = ConfigDict(defer_build=True)

    format_version: int
    signature: str
    plan: dict[str, Any]
    columns: list[Column] = []  # the schema of the aligned items; format 1 has none
    left_out: ExclusionCounts = ExclusionCounts()
    subgroups: dict[str, list[dict[str, list[str]]]] = {}  # the terms of each selection, by system name
    versions: dict[str, str]
    inputs: dict[str, dict[str, str]]  # the file name and SHA-256, by role
    outputs: dict[str, str]  # the SHA-256, by relative path

    @classmethod
    def read(cls, site_directory: Path) -> "Manifest":
        """Return the manifest in `site_directory`. Raise `EvalsiteError` if it is unreadable, invalid or too new."""
        path = site_directory / MANIFEST_FILE
        try:
            data = json.loads(path.read_bytes())
            if isinstance(data, dict) and data.get("format_version", 1) not in range(1, FORMAT_VERSION + 1):
                cause = f"format_version={data['format_version']!r} is not supported; expected 1 to {FORMAT_VERSION}"
                raise EvalsiteError(Problem(cause, "Upgrade evalsite.", str(path), code="unsupported_format_version"))
            return cls.model_validate(data)
        except OSError as error:
            cause, remedy = f"cannot be read: {error.strerror}", "Specify a site directory."
            raise EvalsiteError(Problem(cause, remedy, str(path), code="unreadable_file")) from None
        except (ValueError, RecursionError):
            cause, remedy = "is not a valid manifest", "Restore it, or build into a new directory."
            raise EvalsiteError(Problem(cause, remedy, str(path), code="invalid_manifest")) from None

    def write(self, site_directory: Path) -> None:
        """Write this manifest to `site_directory`, with `outputs` sorted by path."""
        data = self.model_dump() | {"outputs": dict(sorted(self.outputs.items()))}
        (site_directory / MANIFEST_FILE).write_bytes(encode_json(data))


def hash_file(path: Path) -> str:
    """Return the SHA-256 of the file `path`, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_build_id(staging_directory: Path) -> str:
    """Return a hash of the manifest in `staging_directory`. Each page records it, to identify its artifacts."""
    return hash_file(staging_directory / MANIFEST_FILE)[:_BUILD_ID_LENGTH]
