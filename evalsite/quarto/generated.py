"""_evalsite.yml, the only settings file of a Quarto project that evalsite keeps up to date."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from evalsite.errors import Problem
from evalsite.plan.document import QUARTO_CONFIG_FILENAME
from evalsite.plan.loading import PROJECT_PLAN_PATH
from evalsite.plan.model import Plan
from evalsite.plan.quarto_settings import find_quarto_settings
from evalsite.plan.website import list_extra_render_targets
from evalsite.utils.filesystem import wrap_write_errors

GENERATED_SETTINGS_FILE = "_evalsite.yml"
OUTDATED_PROJECT_PROBLEM = Problem(
    "this project was created by an earlier version of evalsite",
    "Run: evalsite init --upgrade. It keeps your settings and your text.",
    QUARTO_CONFIG_FILENAME,
    code="outdated_project",
)


def build_generated_settings(project_directory: Path, plan: Plan) -> bytes:
    """Return the content of _evalsite.yml, which lists the input files of `plan` relative to `project_directory`.

    `quarto preview` watches each file that the settings name, and copies none of them. The .md files in the
    navigation are added to the files to render.
    """
    plan_path = project_directory / PROJECT_PLAN_PATH
    input_paths = [Path(os.path.normpath(plan_path.parent / path)) for path in plan.files]
    files = [file for path in input_paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    settings = (Path(__file__).parent / "generated.yml").read_text("utf-8")
    settings += f"evalsite-inputs:\n{_format_path_list(project_directory, [plan_path, *files])}"
    if markdown_pages := list_extra_render_targets(find_quarto_settings(project_directory)):
        settings += f"project:\n  render:\n{_format_path_list(project_directory, markdown_pages)}"
    return settings.encode()


def _format_path_list(project_directory: Path, paths: Sequence[Path]) -> str:
    names = dict.fromkeys(Path(os.path.relpath(path, project_directory)).as_posix() for path in paths)
    return "".join(f"  - {json.dumps(name, ensure_ascii=False)}\n" for name in names)


def update_generated_settings(project_directory: Path, plan: Plan) -> None:
    """Write _evalsite.yml for `plan` in `project_directory`, but only if it changed, since Quarto watches it too."""
    path, content = project_directory / GENERATED_SETTINGS_FILE, build_generated_settings(project_directory, plan)
    if not path.exists() or path.read_bytes().splitlines() != content.splitlines():
        with wrap_write_errors(path):
            path.write_bytes(content)
