"""The method section: how items were scored, the limitations of the results, and the input files."""

from collections.abc import Iterator, Sequence

from evalsite.dataset.columns import EXPECTED_COLUMN
from evalsite.dataset.selection import ALL_ITEMS
from evalsite.matching.matchers import get_matcher
from evalsite.measures.claims import Claims
from evalsite.plan.document import Fingerprint
from evalsite.report import wording
from evalsite.report.blocks import (
    Block,
    Hyperlink,
    Paragraph,
    Strong,
    Table,
    Text,
    UserText,
    format_text,
    join_with_and,
    make_column_header,
)
from evalsite.utils.string_arrays import is_blank

_TEMPLATE_BY_MATCH = {
    "exact": "A prediction is correct if its text equals {}, case included.",
    "normalized": "A prediction is correct if it equals {} after case folding and collapsing whitespace; "
    "punctuation, articles and digits must agree.",
    "given": "The verdicts were supplied with the predictions: evalsite counted them and judged nothing itself.",
}
_DISPLAYED_HASH_LENGTH = 16
_LIMITATIONS_TEMPLATE = (
    "This report describes these items only. It does not show {}, and it takes the expected answers as they are. "
    "In a small slice, one item moves a percentage a long way."
)


def build_method_blocks(claims: Claims, fingerprints: Sequence[Fingerprint]) -> Iterator[Block]:
    """Yield the paragraphs on method, limitations and evidence, and a table of the input `fingerprints`."""
    plan, items = claims.plan, claims.items
    scoring_sentence = format_text(
        _TEMPLATE_BY_MATCH[plan.match], "the expected label" if items.labels else "an accepted answer"
    )
    if not get_matcher(plan).compares_answers and plan.threshold is not None:
        template = (
            "An item is correct if its supplied score is {} or more. The mean score counts a missing one as zero."
        )
        scoring_sentence = format_text(template, wording.link_threshold(plan))
    join_phrase = "by position" if plan.join == "position" else "by item ID"
    text = format_text("{} Files are joined {}. {} ", Strong("Method."), join_phrase, scoring_sentence)
    if plan.positive_label:
        template = "A single probability is that of {}, which is predicted from {} up. "
        threshold = "one half" if plan.threshold is None else wording.link_threshold(plan)
        text += format_text(template, wording.format_label_name(plan, plan.positive_label), threshold)
    elif plan.columns.probabilities:
        text += ("From probabilities, the prediction is the likeliest label. ",)
    text += format_text("The {} is the correct items out of all items.", wording.get_measure_name(plan))
    if plan.missing_policy == "incorrect":
        text += (
            " A missing prediction counts as not correct and stays in every denominator.",
            " Coverage is the share that was answered.",
        )
    if plan.missing_values:
        values = join_with_and((UserText(value, "code"),) for value in plan.missing_values)
        text += format_text(" These values were read as missing: {}.", values)
    if plan.unlisted == "incorrect" and items.labels:
        text += (" A prediction outside the labels counts as not correct.",)
    if plan.pairs:
        text += format_text(
            " A difference is a system's correct count less that of {}", UserText(wording.get_baseline_name(plan))
        )
        text += ("." if items.superset is None else ", on all the items that the two share.",)
    yield Paragraph(text)
    limitations = "how a system would do on other items, why a count differs, or whether totals differ by chance"
    if plan.intervals:
        limitations = "how a system would do on items of another kind, or why a count differs"
    yield Paragraph(
        format_text("{} {}", Strong("What the records do not show."), format_text(_LIMITATIONS_TEMPLATE, limitations))
    )
    evidence_link = Hyperlink("browse every item", ALL_ITEMS.link, len(items.all_items))
    file_links = (
        wording.link_artifact("aligned_items.csv"),
        wording.link_artifact("summary.json"),
        Hyperlink("the manifest", wording.MANIFEST_PATH),
    )
    template = "Reports with the same signature are comparable: {}"
    if not items.labels and is_blank(items.arrays[EXPECTED_COLUMN]).all():
        template = "With no expected answers, the signature covers the IDs alone, which other items may share: {}"
    yield Paragraph(
        format_text("{} You can {}, or take {}, {} and {}. ", Strong("Evidence."), evidence_link, *file_links)
        + format_text(template, UserText(items.signature, "code"))
    )
    rows: list[list[Text]] = [
        [
            (UserText(fingerprint.role.replace("predictions:", "predictions of ", 1)),),
            (UserText(fingerprint.name),),
            (UserText(fingerprint.sha256[:_DISPLAYED_HASH_LENGTH], "code"),),
        ]
        for fingerprint in fingerprints
    ]
    head = [make_column_header("Role", 1), make_column_header("File", 1), make_column_header("Start of its hash", 0.7)]
    yield Table(name="inputs", caption=("Inputs",), head=head, rows=rows, is_collapsed=True)
