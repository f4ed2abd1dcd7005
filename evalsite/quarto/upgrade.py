"""`evalsite init --upgrade`: convert a project of an earlier release to the current layout."""

import io
import json
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from evalsite.errors import EvalsiteError, Problem
from evalsite.plan.document import DOCUMENT_FILENAME, QUARTO_CONFIG_FILENAME, read_document
from evalsite.plan.loading import PROJECT_PLAN_PATH, load_plan_file
from evalsite.plan.quarto_settings import find_quarto_settings
from evalsite.plan.website import HOME_PAGE, find_home_source, get_output_path
from evalsite.quarto.generated import GENERATED_SETTINGS_FILE, build_generated_settings
from evalsite.quarto.page_outputs import REPORT_SETTINGS_PATH
from evalsite.quarto.paths import WORK_DIRECTORY_NAME
from evalsite.quarto.project import build_gitignore, build_local_environment, read_bundled_files
from evalsite.utils.filesystem import merge_lines, replace_file

# The options that the first release set, by output format. They conflict with a website project.
_OBSOLETE_OPTIONS: dict[str, dict[str, Any]] = {
    "html": {"output-file": "index.html", "template": f"{WORK_DIRECTORY_NAME}/page.html", "minimal": True},
    "typst": {"output-file": "report.pdf", "template": f"{WORK_DIRECTORY_NAME}/page.typ", "shift-heading-level-by": -1},
}
# The front matter of an earlier starter, unless the author added to it.
_STARTER_FORMATS = re.compile(
    r"^format:\r?\n  html:\r?\n    output-file: index\.html\r?\n  typst: default(?=\r?\n\S)", re.MULTILINE
)
_OBSOLETE_COMMENT = "# _evalsite.lua fills .evalsite/ before each render, and installs the whole site after it.\n"


def upgrade_project(project_directory: Path) -> list[str]:
    """Upgrade the project in `project_directory`, keeping the author's settings, and return the status messages."""
    settings_path, yaml, starter_files = (
        find_quarto_settings(project_directory),
        YAML(),
        read_bundled_files("starter"),
    )
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    if not (project_directory / "_evalsite.lua").is_file() or not settings_path.is_file():
        remedy = "Create one with: evalsite init"
        raise EvalsiteError(Problem("is not an evalsite project", remedy, str(project_directory), code="not_a_project"))
    plan = load_plan_file(project_directory / PROJECT_PLAN_PATH, {}).plan
    files = {
        "_evalsite.lua": starter_files["_evalsite.lua"],
        GENERATED_SETTINGS_FILE: build_generated_settings(project_directory, plan),
        ".gitignore": build_gitignore(project_directory),
        **build_local_environment(project_directory),
    }
    if report := _migrate_report(project_directory):
        files[DOCUMENT_FILENAME] = report
    settings_text = settings_path.read_text("utf-8-sig", "replace")
    if GENERATED_SETTINGS_FILE not in settings_text:
        try:
            settings = yaml.load(settings_text.replace(_OBSOLETE_COMMENT, ""))
            site_directory = str(settings["project"].get("output-dir", "output/site"))
            _migrate_settings(settings)
            _add_missing_defaults(settings, yaml.load(starter_files[QUARTO_CONFIG_FILENAME]))
        except (YAMLError, LookupError, TypeError, AttributeError) as error:
            cause = f"cannot be parsed as Quarto settings: {error}"
            raise EvalsiteError(
                Problem(cause, "Correct the file.", str(settings_path), code="invalid_quarto_settings")
            ) from None
        if Path(site_directory) != Path("output/site"):
            assignment = f"EVALSITE_SITE={json.dumps(site_directory)}"
            files["_environment"] = merge_lines(project_directory / "_environment", [assignment])
        yaml.dump(settings, stream := io.BytesIO())
        files[settings_path.name] = stream.getvalue()  # written last, since it marks the project as upgraded
    for name, content in files.items():
        replace_file(project_directory / name, content)
    return [f"Updated {', '.join(files)}", "Next: quarto render"]


def _migrate_report(project_directory: Path) -> bytes | None:
    """Return report.qmd without the output-file that would conflict with a home page, or None to keep it as it is."""
    source = project_directory / DOCUMENT_FILENAME
    if get_output_path(source).name != HOME_PAGE:
        return None
    text = source.read_bytes().decode("utf-8", "surrogateescape")
    if _STARTER_FORMATS.search(text) and not re.search(r"^metadata-files:", text, re.MULTILINE):
        text = _STARTER_FORMATS.sub(f"metadata-files: [{REPORT_SETTINGS_PATH}]", text, count=1)
    elif find_home_source(source, read_document(project_directory).pages):
        text = re.sub(r"""(output-file:[ \t]*["']?)index\b""", r"\1report", text, count=1)
    else:
        return None
    return text.encode("utf-8", "surrogateescape")


def _migrate_settings(settings: Any) -> None:
    """Make `settings` those of a website that includes _evalsite.yml, and delete the entries of the first release."""
    settings["project"].update({"type": "website", "output-dir": f"{WORK_DIRECTORY_NAME}/pages"})
    for key in ("shortcodes", "filters"):
        if isinstance(settings.get(key), list):
            for obsolete in [entry for entry in settings[key] if str(entry).startswith(f"{WORK_DIRECTORY_NAME}/")]:
                settings[key].remove(obsolete)
            if not settings[key]:
                del settings[key]
    for output_format, obsolete_options in _OBSOLETE_OPTIONS.items():
        options = settings.get("format", {}).get(output_format)
        for key, value in obsolete_options.items():
            if isinstance(options, dict) and options.get(key) == value:
                del options[key]
    metadata_files = settings.get("metadata-files", [])
    metadata_files = [metadata_files] if isinstance(metadata_files, str) else metadata_files
    settings["metadata-files"] = [*metadata_files, GENERATED_SETTINGS_FILE]


def _add_missing_defaults(settings: Any, defaults: Any, root_settings: Any = None) -> None:
    """Add `defaults` to `settings` recursively, except the options that `root_settings` sets for all formats."""
    root_settings = root_settings or settings
    for key, value in defaults.items():
        if isinstance(value, dict) and isinstance(settings.get(key), dict):
            _add_missing_defaults(settings[key], value, root_settings)
        elif key not in settings and key not in root_settings and key not in _OBSOLETE_OPTIONS:
            settings[key] = value
