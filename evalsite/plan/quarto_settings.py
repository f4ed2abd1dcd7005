"""Finding and reading the settings of a Quarto project, and taking the plan's `site_url` from them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from evalsite.plan.model import Plan
from evalsite.plan.values import SiteUrl
from evalsite.utils.formatting import quote_value

_SETTINGS_FILENAMES = ("_quarto.yml", "_quarto.yaml")  # in Quarto's order of precedence
_FRONT_MATTER = re.compile(r"\s*---\s*\n(.*?)\n(?:---|\.\.\.)", re.DOTALL)


def find_quarto_settings(project_directory: Path) -> Path:
    """Return the settings file that Quarto reads in `project_directory`, or the path of _quarto.yml if it has none."""
    paths = [project_directory / name for name in _SETTINGS_FILENAMES]
    return next(filter(Path.exists, paths), paths[0])


def iter_quarto_settings(path: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield the path and the keys of the settings file or page `path`, then those of each of its metadata-files."""
    settings = _read_keys(path)
    yield path, settings
    names = settings.get("metadata-files")
    for name in names if isinstance(names, list) else []:
        yield path.parent / str(name), _read_keys(path.parent / str(name))


def _read_keys(path: Path) -> dict[str, Any]:
    """Return the YAML mapping or the front matter in `path`, or {} if it is invalid, which Quarto reports itself."""
    from ruamel.yaml import YAML  # slow to load
    from ruamel.yaml.error import YAMLError

    with suppress(OSError, YAMLError, ValueError, RecursionError):
        text = path.read_text("utf-8-sig", "replace")
        if path.suffix == ".qmd":
            text = match[1] if (match := _FRONT_MATTER.match(text)) else ""
        keys = YAML(typ="safe", pure=True).load(text)
        return keys if isinstance(keys, dict) else {}
    return {}


def apply_quarto_site_url(plan: Plan, project_directory: Path) -> tuple[Plan, tuple[str, ...]]:
    """Return `plan` with Quarto's `website: site-url` as the default of `site_url`, and a note if that is not used."""
    declarations = [
        (path, website["site-url"])
        for path, settings in iter_quarto_settings(find_quarto_settings(project_directory))
        if isinstance(website := settings.get("website"), dict) and website.get("site-url")
    ]
    if not declarations:
        return plan, ()
    path, value = declarations[-1]
    subject = f"site-url {quote_value(str(value))} in {path.name} is not used for evalsite's links"
    try:
        site_url = TypeAdapter(SiteUrl).validate_python(value)
    except ValidationError:
        return plan, (f"{subject}: expected a URL that starts with https:// and has no spaces, ? or #.",)
    if plan.site_url and plan.site_url != site_url:
        return plan, (f"{subject}: the plan's site_url is {quote_value(plan.site_url)}. Remove one of them.",)
    return plan.model_copy(update={"site_url": site_url}), ()
