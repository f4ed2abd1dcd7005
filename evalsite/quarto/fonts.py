"""Detection of characters that no installed font has. Typst draws a box for each, without a warning."""

import re
import shutil
import subprocess
import unicodedata

from evalsite.utils.formatting import format_value_list

# Arabic to Khmer, and the East Asian scripts. Typst's bundled fonts have Latin, Greek, Cyrillic and Hebrew.
_UNBUNDLED_SCRIPT_CHARACTER = re.compile("[\u0600-\u17ff\u3040-\u9fff\uac00-\ud7af]")


def get_font_warnings(text: str) -> list[str]:
    """Return a warning if fontconfig finds no font for a script in `text`. One character of each script is tested."""
    if not shutil.which("fc-list"):
        return []
    characters = dict.fromkeys(_UNBUNDLED_SCRIPT_CHARACTER.findall(text))
    sample_by_script = {unicodedata.name(character, "").partition(" ")[0]: character for character in characters}
    unsupported = [character for character in sample_by_script.values() if not _has_font(character)]
    remedy = "Install one, such as Noto (on Debian: fonts-noto-core and fonts-noto-cjk), and render again."
    return (
        [f"No installed font has {format_value_list(unsupported, 3)}, so the PDF shows boxes. {remedy}"]
        if unsupported
        else []
    )


def _has_font(character: str) -> bool:
    return bool(subprocess.run(["fc-list", f":charset={ord(character):x}"], capture_output=True).stdout)
