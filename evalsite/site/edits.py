"""Backups of the managed files that a user has edited, which the next install replaces or deletes."""

import shutil
from itertools import count
from pathlib import Path

from evalsite.artifacts.manifest import MANIFEST_FILE, Manifest, hash_file
from evalsite.errors import Problem, truncate_problems
from evalsite.site.directory import list_files
from evalsite.utils.concurrency import map_in_threads

_BACKUP_DIRECTORY_NAME = ".evalsite-edited"  # in a site


def back_up_edited_files(site_directory: Path, new_manifest: Manifest) -> list[Problem]:
    """Copy each edited file of `site_directory` to a new numbered directory in it, and return a warning for each.

    The copies are unmanaged files, so every later install preserves them.
    """
    edited_paths = _find_edited_paths(site_directory, new_manifest)
    if not edited_paths:
        return []
    numbered_directories = (site_directory / _BACKUP_DIRECTORY_NAME / str(number) for number in count(1))
    backup_directory = next(directory for directory in numbered_directories if not directory.exists())
    for path in edited_paths:
        (backup_directory / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(site_directory / path, backup_directory / path)
    cause = f"was changed after the last build, and this build discarded the change; a copy is in {backup_directory}"
    remedy = "Keep notes in a file of your own, or in a project's report.qmd. Delete the copy before you publish."
    warnings = (Problem(cause, remedy, str(site_directory / path), code="edited_output") for path in edited_paths)
    return truncate_problems(warnings, len(edited_paths))


def _find_edited_paths(site_directory: Path, new_manifest: Manifest) -> list[str]:
    """Return the managed paths whose hash is in neither the manifest of `site_directory` nor `new_manifest`.

    Modification times are not used, since a clone or a copy resets them.
    """
    if not (site_directory / MANIFEST_FILE).exists():
        return []
    old_hashes = Manifest.read(site_directory).outputs
    paths = [path for path in list_files(site_directory) if path in old_hashes and (site_directory / path).is_file()]
    hashes = map_in_threads(hash_file, (site_directory / path for path in paths))
    return [
        path
        for path, sha256 in zip(paths, hashes, strict=True)
        if sha256 not in (old_hashes[path], new_manifest.outputs.get(path))
    ]
