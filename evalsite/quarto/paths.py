"""The directories of one render, whether evalsite or Quarto started it.

Quarto's output directory is temporary, since Quarto may empty it. The site is completed there, for Quarto to preview
or publish, and a copy is installed in the site directory.
"""

import re
from dataclasses import dataclass
from pathlib import Path

WORK_DIRECTORY_NAME = ".evalsite"  # in a project
# The tag by which a page names the staged build that it shows. Group 1 is the build ID.
BUILD_ID_TAG = re.compile(rb'<meta name="evalsite-build" content="(\w*)"')


@dataclass(frozen=True)
class RenderContext:
    """The directories and the mode of one render."""

    project_directory: Path
    output_directory: Path  # Quarto's output-dir
    site_directory: Path
    is_full_render: bool = True  # a preview, or a render of one file, writes only some pages
    is_preview: bool = False

    @property
    def work_directory(self) -> Path:
        """The directory of the Lua extension, the fragments and other intermediate files."""
        return self.project_directory / WORK_DIRECTORY_NAME

    @property
    def staging_directory(self) -> Path:
        """The directory of evalsite's own files until Quarto has rendered the pages. Their manifest remains after."""
        return self.work_directory / "staged"

    @property
    def input_list_path(self) -> Path:
        """The JSON file in which the pre-render step lists the inputs and page sources for the post-render step."""
        return self.work_directory / "inputs.json"
