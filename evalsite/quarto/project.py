"""`evalsite init`: create a Quarto project."""

import json
import os
import shutil
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evalsite.plan.loading import PROJECT_PLAN_PATH, Inputs, load_plan_file, validate_plan
from evalsite.plan.model import Plan
from evalsite.plan.quarto_settings import find_quarto_settings
from evalsite.quarto.generated import GENERATED_SETTINGS_FILE, build_generated_settings
from evalsite.site.directory import list_files
from evalsite.utils.filesystem import create_files, encode_json, merge_lines, replace_file

_GITIGNORE_PATTERNS = (
    "/output/ /.evalsite/ /_*.local /site_libs/ /index.html /report.html /report.typ /report_files/ /.quarto/"
)
_LOCAL_ENVIRONMENT_FILE = "_environment.local"
_EXPLICIT_PLAN_KEYS = {"format_version", "title", "items", "systems"}  # written even with their default values


def read_bundled_files(directory_name: str) -> dict[str, bytes]:
    """Return the content of each file in this package's directory `directory_name`, by file name."""
    return {path.name: path.read_bytes() for path in sorted((Path(__file__).parent / directory_name).iterdir())}


def build_gitignore(project_directory: Path) -> bytes:
    """Return the .gitignore of `project_directory`, if any, with the patterns of local and generated files appended."""
    return merge_lines(project_directory / ".gitignore", _GITIGNORE_PATTERNS.split())


def build_local_environment(project_directory: Path) -> dict[str, bytes]:
    """Return the file, by name, that lets Quarto find this evalsite when its environment is not activated.

    The other variables of an existing file are kept.
    """
    executable = shutil.which("evalsite", path=sysconfig.get_path("scripts"))
    path = project_directory / _LOCAL_ENVIRONMENT_FILE
    lines = [
        line for line in (path.read_bytes().splitlines() if path.exists() else ()) if not line.startswith(b"EVALSITE=")
    ]
    lines.append(f"EVALSITE={json.dumps(executable, ensure_ascii=False)}".encode())
    return {_LOCAL_ENVIRONMENT_FILE: b"\n".join(lines) + b"\n"} if executable else {}


def init_project(project_directory: Path, inputs: Inputs | None, image_paths: Sequence[str]) -> list[str]:
    """Create a project for `inputs` in `project_directory`, and return the status messages.

    `image_paths` are the images that the items refer to. Without `inputs`, a directory that has no plan gets a few
    sample items, so that it can be rendered immediately.
    """
    files: dict[str, bytes | Path] = {**read_bundled_files("starter")}
    files[find_quarto_settings(project_directory).name] = files.pop("_quarto.yml")  # never shadow a _quarto.yaml
    copies: dict[str, Path] = {}
    if inputs or not (project_directory / PROJECT_PLAN_PATH).exists():
        plan_data = _serialize_plan(validate_plan({}))
        if inputs:
            plan_data, copies = _remap_inputs(inputs, project_directory, image_paths)
        elif not (project_directory / "data/items.csv").exists():
            files |= {f"data/{name}": content for name, content in read_bundled_files("sample").items()}
        files |= {PROJECT_PLAN_PATH.as_posix(): encode_json(plan_data), **copies}
        plan = validate_plan(plan_data)
    else:
        plan = load_plan_file(project_directory / PROJECT_PLAN_PATH, {}).plan
    files[GENERATED_SETTINGS_FILE] = build_generated_settings(project_directory, plan)
    if not (project_directory / _LOCAL_ENVIRONMENT_FILE).exists():
        files |= build_local_environment(project_directory)
    gitignore = build_gitignore(project_directory)
    create_files(project_directory, files)
    replace_file(project_directory / ".gitignore", gitignore)
    messages = [f"Wrote {', '.join(name for name in (*files, '.gitignore') if name not in copies)}"]
    if copies:
        messages.append("Copied the inputs, with all their columns, to data/. The plan reads those copies from now on.")
    return messages


def _serialize_plan(plan: Plan) -> dict[str, Any]:
    """Return `plan` as JSON data: `_EXPLICIT_PLAN_KEYS`, and the other keys that differ from their defaults."""
    plan_data = plan.model_dump(mode="json", include=_EXPLICIT_PLAN_KEYS, exclude_none=True)
    plan_data["systems"] = [system.model_dump(exclude_defaults=True) for system in plan.systems]
    plan_data |= plan.model_dump(mode="json", exclude={"systems"}, exclude_defaults=True)
    if plan.checks:  # a check that names the default measure differs from one that omits it
        plan_data["checks"] = [check.model_dump(mode="json", exclude_unset=True) for check in plan.checks]
    return plan_data


def _remap_inputs(
    inputs: Inputs, project_directory: Path, image_paths: Sequence[str]
) -> tuple[dict[str, Any], dict[str, Path]]:
    """Return the serialized plan with paths for the project, and the source of each file to copy, by target path.

    Only files outside the project's repository are copied, since a clone would lack them.
    """
    project_directory, plan = project_directory.resolve(), inputs.plan
    ancestors = (project_directory, *project_directory.parents)
    repository_root = next((directory for directory in ancestors if (directory / ".git").exists()), project_directory)
    file_names = [Path(path).name for path in plan.files]
    new_paths: dict[str, str] = {}
    copies: dict[str, Path] = {}
    for index, path in enumerate(plan.files):
        source = target = (inputs.base_directory / path).resolve()
        relative_images = [
            os.path.normpath(image) for image in image_paths if path == plan.items and not Path(image).is_absolute()
        ]
        # The items file is not copied if the path of an image leaves its directory.
        if not source.is_relative_to(repository_root) and not any(image.startswith("..") for image in relative_images):
            name = Path(path).name or source.name
            copy_path = f"data/{name}" if file_names.count(name) == 1 else f"data/{index}/{name}"
            target = project_directory / copy_path
            copies |= {f"{copy_path}/{part}": source / part for part in list_files(source)} or {copy_path: source}
            for image in relative_images:
                copies[(Path(copy_path).parent / image).as_posix()] = (inputs.base_directory / path).parent / image
        new_paths[path] = Path(os.path.relpath(target, (project_directory / PROJECT_PLAN_PATH).parent)).as_posix()
    plan_data = _serialize_plan(plan)
    plan_data["items"] = new_paths[plan.items]
    for system in plan_data["systems"]:
        if "predictions" in system:
            system["predictions"] = new_paths[system["predictions"]]
    if isinstance(plan.encoding, dict):
        plan_data["encoding"] = {new_paths.get(path, path): encoding for path, encoding in plan.encoding.items()}
    return plan_data, copies
