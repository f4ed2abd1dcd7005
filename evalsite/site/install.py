"""Atomic replacement of a site, which preserves the unmanaged files: those that its manifest does not list."""

import ctypes
import filecmp
import logging
import os
import shutil
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from evalsite.artifacts.manifest import GIT_ATTRIBUTES_FILE, MANIFEST_FILE, Manifest
from evalsite.errors import EvalsiteError
from evalsite.site.directory import (
    SWAP_DIRECTORY_SUFFIX,
    find_unmanaged_paths,
    list_files,
    lock_directory,
    read_managed_paths,
    remove_empty_directories,
    validate_no_overwrite,
    validate_site_directory,
)
from evalsite.site.edits import back_up_edited_files
from evalsite.utils.filesystem import wrap_write_errors

logger = logging.getLogger(__name__)
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # constants of Linux's renameat2


def install_site(build_directory: Path, site_directory: Path, input_paths: Sequence[Path]) -> None:
    """Copy the complete site in `build_directory` to `site_directory`.

    A site is built elsewhere so that a killed process leaves no partial output where a web server reads it. Raise
    `EvalsiteError` if an unmanaged file or one of `input_paths` would be replaced. A managed file that was edited is
    backed up, and a warning is logged.
    """
    with wrap_write_errors(site_directory), lock_directory(site_directory):
        validate_site_directory(site_directory, input_paths)
        manifest = Manifest.read(build_directory)
        has_git_attributes = (site_directory / GIT_ATTRIBUTES_FILE).exists()
        if has_git_attributes and GIT_ATTRIBUTES_FILE not in read_managed_paths(site_directory):
            del manifest.outputs[GIT_ATTRIBUTES_FILE]  # the user's file takes precedence
        for path in find_unmanaged_paths(site_directory) & manifest.outputs.keys():
            # An identical file, such as a CNAME that the project has too, remains unmanaged.
            if filecmp.cmp(site_directory / path, build_directory / path, shallow=False):
                del manifest.outputs[path]
        validate_no_overwrite(site_directory, {MANIFEST_FILE, *manifest.outputs})
        warnings = back_up_edited_files(site_directory, manifest)
        # Python raises KeyboardInterrupt only in the main thread, so Ctrl-C cannot interrupt the replacement.
        with ThreadPoolExecutor(1) as executor:
            executor.submit(_replace_site, build_directory, manifest, site_directory.resolve()).result()
    if warnings:
        logger.warning("%s", EvalsiteError(*warnings))


def _replace_site(build_directory: Path, manifest: Manifest, site_directory: Path) -> None:
    """Assemble the new site in a swap directory, then exchange it with `site_directory` or move its files there."""
    if _can_exchange(site_directory):
        swap_directory = site_directory.with_name(f".{site_directory.name}{SWAP_DIRECTORY_SUFFIX}")
    else:
        swap_directory = site_directory / SWAP_DIRECTORY_SUFFIX
    _remove_swap_directory(swap_directory, site_directory)  # a killed process may have left one
    swap_directory.mkdir(0o700)
    new_site = swap_directory / "site"
    try:
        new_site.mkdir()
        is_sibling = swap_directory.parent != site_directory
        should_exchange = site_directory.exists() and is_sibling and _try_link_unmanaged_files(site_directory, new_site)
        for directory in {(new_site / path).parent for path in manifest.outputs}:
            directory.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(2) as executor:
            list(executor.map(lambda path: shutil.copyfile(build_directory / path, new_site / path), manifest.outputs))
        manifest.write(new_site)
        if not site_directory.exists():
            new_site.rename(site_directory)
            return
        old_paths, new_paths = read_managed_paths(site_directory), [MANIFEST_FILE, *manifest.outputs]
        for path in old_paths.intersection(new_paths):
            with suppress(OSError):
                _copy_owner_and_permissions(site_directory / path, new_site / path)
        _get_inode_marker(swap_directory, site_directory).touch()
        if not (should_exchange and _try_exchange_directories(new_site, site_directory)):
            _move_files(new_site, site_directory, new_paths, old_paths)
        remove_empty_directories(site_directory, old_paths)
    finally:
        _remove_swap_directory(swap_directory, site_directory)


def _can_exchange(site_directory: Path) -> bool:
    if not site_directory.exists():
        return True
    return (
        not site_directory.is_mount()
        and os.access(site_directory.parent, os.W_OK)
        and not Path.cwd().is_relative_to(site_directory)  # the user's shell would be left in a deleted directory
    )


def _get_inode_marker(swap_directory: Path, site_directory: Path) -> Path:
    """Return the path of the file that identifies `site_directory` as the old site, even after the exchange."""
    return swap_directory / str(site_directory.stat().st_ino)


def _try_link_unmanaged_files(old_site: Path, new_site: Path) -> bool:
    """Recreate the directories of `old_site` in `new_site`, and hard-link its unmanaged files.

    Return False if the file system or the user's permissions do not allow it.
    """
    try:
        for old_directory, _, _ in os.walk(old_site):
            new_directory = new_site / Path(old_directory).relative_to(old_site)
            new_directory.mkdir(exist_ok=True)
            _copy_owner_and_permissions(Path(old_directory), new_directory)
        for path in find_unmanaged_paths(old_site):
            os.link(old_site / path, new_site / path, follow_symlinks=False)
    except OSError:
        return False
    return True


def _copy_owner_and_permissions(source: Path, target: Path) -> None:
    """Copy the owner, mode and ACLs, but not the timestamps, by which caches detect a change."""
    source_stat = source.stat()
    if sys.platform != "win32":
        os.chown(target, source_stat.st_uid, source_stat.st_gid)
    shutil.copystat(source, target)
    os.utime(target)


def _try_exchange_directories(first: Path, second: Path) -> bool:
    """Exchange `first` and `second` in one atomic system call, and return whether it succeeded. Linux only."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    return bool(
        renameat2 and renameat2(_AT_FDCWD, os.fsencode(first), _AT_FDCWD, os.fsencode(second), _RENAME_EXCHANGE) == 0
    )


def _move_files(new_site: Path, site_directory: Path, new_paths: list[str], old_paths: set[str]) -> None:
    """Delete the obsolete `old_paths`, then move `new_paths`, of which the manifest is the first.

    In this order the manifest always lists every managed file, so the next run can repair an interrupted one.
    """
    for path in old_paths.intersection(list_files(site_directory)).difference(new_paths):
        (site_directory / path).unlink()
    for path in new_paths:
        (site_directory / path).parent.mkdir(parents=True, exist_ok=True)
        (new_site / path).replace(site_directory / path)


def _remove_swap_directory(swap_directory: Path, site_directory: Path) -> None:
    """Delete `swap_directory`. Files that the user wrote to the old site until the exchange move to the new site."""
    old_site = swap_directory / "site"
    if old_site.exists() and (marker := _get_inode_marker(swap_directory, old_site)).exists():
        for path in find_unmanaged_paths(old_site):
            source, target = old_site / path, site_directory / path
            if not os.path.lexists(target) or source.lstat().st_mtime_ns > target.lstat().st_mtime_ns:
                target.parent.mkdir(parents=True, exist_ok=True)
                source.replace(target)
        marker.unlink()
    shutil.rmtree(swap_directory, ignore_errors=True)
