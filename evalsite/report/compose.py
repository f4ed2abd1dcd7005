"""Assembles the sections into a `Report`, in reading order."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from evalsite.analysis.comparisons import find_most_changed_pair
from evalsite.checks.evaluation import evaluate_checks
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.measures.claims import Claim, Claims
from evalsite.pipeline import Evaluation
from evalsite.plan.model import Pair, ResolvedPlan, encode_name
from evalsite.plotting.charts import Chart
from evalsite.report.blocks import Block, Figure, Section, Table, Thumbnail, format_cross_reference_id, iter_claim_ids
from evalsite.report.sections.agreement import build_agreement_blocks
from evalsite.report.sections.changes import build_appendix_blocks, build_change_blocks
from evalsite.report.sections.checks import build_check_blocks
from evalsite.report.sections.confusion import build_confusion_blocks
from evalsite.report.sections.labels import build_label_blocks
from evalsite.report.sections.method import build_method_blocks
from evalsite.report.sections.slices import build_slice_blocks
from evalsite.report.sections.summary import build_summary_blocks

# With more systems, the report is condensed: overviews of all systems replace the blocks for each system or pair.
_MAX_DETAILED_SYSTEM_COUNT = 4
# Drawing is slow and few read these figures, so each is drawn only if a page places or cites it.
_OPTIONAL_FIGURES = ("difference/", "pairs", "agreement")
_MAX_DRAWN_PAIR_COUNT = 12  # with more, the figure of the paired outcomes is optional too


@dataclass(frozen=True)
class Report:
    """The content of a report, independent of the output format."""

    plan: ResolvedPlan
    signature: str
    sections: Sequence[Section]  # a section that does not apply has no blocks
    claims: dict[str, Claim]  # keyed by claim ID, in the spelling with which it was cited

    @property
    def blocks(self) -> list[Block]:
        """The blocks of all sections, in order."""
        return [block for section in self.sections for block in section.blocks]

    @property
    def charts(self) -> list[Chart]:
        """The charts of all figures, in order."""
        return [chart for block in self.blocks if isinstance(block, Figure) for chart in block.charts]

    @property
    def thumbnail_paths(self) -> set[str]:
        """The paths of the item images that the tables display."""
        tables = (block for block in self.blocks if isinstance(block, Table))
        return {part.path for table in tables for row in table.rows for part in row[0] if isinstance(part, Thumbnail)}


def compose_report(evaluation: Evaluation) -> Report:
    """Return the report of `evaluation`, with the standard claims and all those that are displayed or cited."""
    items = evaluation.items
    shortcodes = evaluation.document.shortcodes if evaluation.document else ()
    referenced_ids = evaluation.document.referenced_ids if evaluation.document else ()
    claims, is_condensed = Claims(items), len(items.plan.systems) > _MAX_DETAILED_SYSTEM_COUNT
    check_results = evaluate_checks(items)
    sections = [
        Section(
            "summary", "Summary", list(build_summary_blocks(claims, is_condensed, check_results.status == "failed"))
        ),
        Section("checks", "Checks", list(build_check_blocks(claims, check_results))),
        *_build_comparison_sections(claims, is_condensed),
        Section("method", "Method and limits", list(build_method_blocks(claims, evaluation.fingerprints))),
        Section(
            "appendix",
            "Items on which the systems differ",
            list(build_appendix_blocks(claims, _select_appendix_pairs(items, referenced_ids))),
            is_pdf_only=True,
        ),
    ]
    selected_sections = _select_optional_blocks(claims, sections, shortcodes, referenced_ids)
    # claims.json has the claims of an optional figure whether or not it is drawn, since scripts may read them.
    blocks = (block for section in (*sections, selected_sections[-1]) for block in section.blocks)
    displayed_ids = [claim_id for block in blocks for claim_id in iter_claim_ids(block)]
    cited_ids = [name for kind, name in shortcodes if kind == "claim"]
    claims_by_id = {
        claim_id: claim
        for claim_id in dict.fromkeys((*displayed_ids, *cited_ids))
        if (claim := claims.find_by_id(claim_id))
    }
    standard_claims = {claim.id: claim for claim in claims.list_standard_claims()}
    return Report(items.plan, items.signature, selected_sections, standard_claims | claims_by_id)


def _select_appendix_pairs(items: AlignedItems, referenced_ids: Collection[str]) -> list[Pair]:
    """Return the pair that changed most, and each whose table is among `referenced_ids`."""
    most_changed_pair = find_most_changed_pair(items) if items.plan.pairs else None
    return [
        pair
        for pair in items.plan.pairs
        if pair == most_changed_pair
        or format_cross_reference_id("tbl", f"appendix/{encode_name(pair.system.name)}") in referenced_ids
    ]


def _build_comparison_sections(claims: Claims, is_condensed: bool) -> list[Section]:
    return [
        Section(
            "changes",
            "What changed",
            [*build_change_blocks(claims, is_condensed), *build_agreement_blocks(claims, is_condensed)],
        ),
        Section("slices", "Slices", list(build_slice_blocks(claims, is_condensed))),
        Section(
            "labels",
            "Labels",
            [*build_label_blocks(claims, is_condensed), *build_confusion_blocks(claims, is_condensed)],
        ),
    ]


def _get_shortcode_keys(blocks: Iterable[Block]) -> list[tuple[str, str]]:
    """Return (kind, name) for each table and figure in `blocks`. The kind is the class name in lower case."""
    return [(type(block).__name__.lower(), block.name) for block in blocks if isinstance(block, Table | Figure)]


def _is_optional(plan: ResolvedPlan, block: Block) -> bool:
    if not isinstance(block, Figure):
        return False
    return block.name.startswith(_OPTIONAL_FIGURES) or (
        block.name == "paired" and len(plan.pairs) > _MAX_DRAWN_PAIR_COUNT
    )


def _select_optional_blocks(
    claims: Claims, sections: Sequence[Section], shortcodes: Iterable[tuple[str, str]], referenced_ids: Collection[str]
) -> list[Section]:
    """Return `sections` without the optional figures that are not among `referenced_ids`.

    A last, unnamed section has the tables and figures that one of `shortcodes` places, and that no section has.
    """

    def is_kept(block: Block) -> bool:
        is_cited = isinstance(block, Figure) and block.cross_reference_id in referenced_ids
        return is_cited or not _is_optional(claims.plan, block)

    kept_sections = [replace(section, blocks=list(filter(is_kept, section.blocks))) for section in sections]
    missing_keys = {(kind, name) for kind, name in shortcodes if kind in ("table", "figure")}
    missing_keys -= {key for section in kept_sections for key in _get_shortcode_keys(section.blocks)}
    requested_blocks: list[Block] = []

    def add_requested_blocks(blocks: Iterable[Block]) -> None:
        requested_blocks.extend(block for block in blocks if missing_keys.intersection(_get_shortcode_keys([block])))
        missing_keys.difference_update(_get_shortcode_keys(requested_blocks))

    add_requested_blocks(block for section in sections for block in section.blocks)
    if missing_keys:  # the blocks of each system are slow to build
        add_requested_blocks(block for section in _build_comparison_sections(claims, False) for block in section.blocks)
        add_requested_blocks(build_appendix_blocks(claims, claims.plan.pairs))
    return [*kept_sections, Section("", "", requested_blocks, is_pdf_only=True)]
