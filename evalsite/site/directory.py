"""Locking, listing and validating site directories.

A file is managed if it is the directory's manifest or is listed in it. Any other file belongs to the user.
"""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from evalsite.artifacts.manifest import MANIFEST_FILE, Manifest
from evalsite.errors import EvalsiteError, Problem
from evalsite.utils.formatting import format_value_list

SWAP_DIRECTORY_SUFFIX = ".evalsite-new"
NOTHING_CHANGED = "Nothing was changed."
_LOCK_SUFFIX = ".evalsite-lock"
# A directory with only these entries counts as empty.
_IGNORED_NAMES = {".gitkeep", ".gitignore", ".DS_Store", SWAP_DIRECTORY_SUFFIX, _LOCK_SUFFIX}


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Hold an exclusive lock on `directory`, waiting for any other process that holds it.

    The lock file is a sibling of `directory` if possible, since an install swaps the directory itself.
    """
    directory = directory.resolve()
    directory.parent.mkdir(parents=True, exist_ok=True)
    can_create_sibling = directory.name and os.access(directory.parent, os.W_OK)
    lock_path = (
        directory.with_name(f".{directory.name}{_LOCK_SUFFIX}") if can_create_sibling else directory / _LOCK_SUFFIX
    )
    with FileLock(lock_path):
        try:
            yield
        finally:
            with suppress(OSError):
                lock_path.unlink()  # a waiting FileLock retries when it detects that its file was deleted


def read_managed_paths(directory: Path) -> set[str]:
    """Return the relative paths of the manifest in `directory` and of its outputs, or an empty set without one."""
    return {MANIFEST_FILE, *Manifest.read(directory).outputs} if (directory / MANIFEST_FILE).exists() else set()


def find_unmanaged_paths(directory: Path) -> set[str]:
    """Return the relative paths of the files in `directory` that its manifest does not list."""
    return set(list_files(directory)) - read_managed_paths(directory)


def summarize_unmanaged_paths(directory: Path) -> list[str]:
    """Return the unmanaged paths in `directory`, sorted, with one entry for a hidden directory such as .git."""
    return sorted(
        {path.partition("/")[0] if path.startswith(".") else path for path in find_unmanaged_paths(directory)}
    )


def list_files(directory: Path) -> list[str]:
    """Return the sorted relative paths of the files under `directory`. A symlink is listed, and is not followed."""
    paths = []
    for parent, subdirectory_names, file_names in os.walk(directory):
        subdirectory_names[:] = [name for name in subdirectory_names if name != SWAP_DIRECTORY_SUFFIX]
        names = [*file_names, *(name for name in subdirectory_names if Path(parent, name).is_symlink())]
        paths += [Path(parent, name).relative_to(directory).as_posix() for name in names]
    return sorted(paths)


def validate_site_directory(site_directory: Path, input_paths: Sequence[Path]) -> None:
    """Raise `EvalsiteError` unless `site_directory` is absent, empty, or a site that manages none of `input_paths`."""
    resolved_directory = site_directory.resolve()
    if not resolved_directory.exists():
        return
    remedy = f"Choose a new or empty directory. {NOTHING_CHANGED}"
    if not site_directory.is_dir():
        raise EvalsiteError(Problem("is a file, not a directory", remedy, str(site_directory), code="not_a_directory"))
    entry_names = {path.name for path in site_directory.iterdir()} - _IGNORED_NAMES
    managed_paths = read_managed_paths(site_directory)
    if entry_names and not managed_paths:
        cause = f"is not an evalsite site, and contains {format_value_list(sorted(entry_names), 4)}"
        raise EvalsiteError(Problem(cause, remedy, str(site_directory), code="directory_not_empty"))
    for path in map(Path.resolve, input_paths):
        if path.is_relative_to(resolved_directory) and path.relative_to(resolved_directory).as_posix() in managed_paths:
            cause = f"contains the input file {path.name}, which would be overwritten"
            raise EvalsiteError(Problem(cause, remedy, str(site_directory), code="would_overwrite_input"))


def validate_no_overwrite(site_directory: Path, output_paths: Collection[str]) -> None:
    """Raise `EvalsiteError` if writing the relative `output_paths` would replace a user's file in `site_directory`."""
    required_paths = {*output_paths, *(parent.as_posix() for path in output_paths for parent in Path(path).parents)}
    unmanaged_paths = find_unmanaged_paths(site_directory)
    conflicts = [path for path in unmanaged_paths if path in required_paths or path.partition("/")[0] in output_paths]
    if conflicts:
        cause = f"contains {format_value_list(sorted(conflicts), 4)}, which evalsite did not write and would overwrite"
        remedy = f"Move it to another directory. {NOTHING_CHANGED}"
        raise EvalsiteError(Problem(cause, remedy, str(site_directory), code="would_overwrite"))


def remove_empty_directories(root: Path, file_paths: Collection[str]) -> None:
    """Remove each empty directory under `root` that is an ancestor of one of the relative `file_paths`."""
    for directory in sorted({parent for path in file_paths for parent in Path(path).parents}, reverse=True):
        if directory.parts and not directory.is_absolute() and ".." not in directory.parts:
            with suppress(OSError):
                (root / directory).rmdir()
