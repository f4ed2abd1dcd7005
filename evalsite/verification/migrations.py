"""The behaviour of formats 1 and 2 where it differs from format 3, so that their sites still pass verification."""

import json
import re
import unicodedata
from dataclasses import replace

from evalsite.dataset.columns import TagsColumn
from evalsite.dataset.selection import Selection
from evalsite.measures.claims import Claim
from evalsite.measures.formulas import MEAN, SUM


class Format2Tags(TagsColumn):
    """A tag column as formats 1 and 2 parsed it."""

    @staticmethod
    def parse(value: str) -> list[str]:
        """Return the tags in `value`. A list that is not JSON gives only its quoted members, not unescaped."""
        if not (value.startswith("[") and value.endswith("]")):
            return [value]
        try:
            tags = [tag if isinstance(tag, str) else json.dumps(tag) for tag in json.loads(value) if tag is not None]
        except (ValueError, RecursionError):
            tags = [single or double for single, double in re.findall("'([^']*)'|\"([^\"]*)\"", value)] or [value]
        return [unicodedata.normalize("NFC", tag.strip()) for tag in tags if tag.strip()]


def to_format_2_claim(claim: Claim) -> Claim:
    """Return `claim` with an empty selection written as the blank, and with a score rounded as a float is."""
    selections = (
        Selection.from_terms({name: values or ("",) for name, values in selection.terms})
        for selection in claim.selections
    )
    is_score = claim.formula in (SUM, MEAN) and claim.value is not None
    text = f"{float(claim.value or 0):z,.3f}".replace("-", "−") if is_score else claim.text
    return replace(claim, selections=tuple(selections), text=text)
