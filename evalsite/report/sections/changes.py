"""Blocks on the items that changed: paired outcomes, frequent changes of prediction, examples and the appendix."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalsite.analysis import comparisons
from evalsite.dataset.columns import BASELINE_ONLY, CANDIDATE_ONLY, OUTCOMES
from evalsite.measures.claims import Claims
from evalsite.measures.scope import Scope
from evalsite.plan.model import Pair, System, encode_name
from evalsite.report import wording
from evalsite.report.blocks import Block, Paragraph, Table, Text, UserText, format_text, make_column_header
from evalsite.report.item_tables import build_item_table, drop_empty_columns, get_first_row_indices
from evalsite.report.sections import overview

_MAX_FREQUENT_CHANGE_COUNT = 8
_MAX_EXAMPLE_COUNT = 6
_MAX_APPENDIX_ROW_COUNT = 30
_MAX_APPENDIX_IMAGE_ROW_COUNT = 20  # the rows with a thumbnail are taller
_EFFECTS = ("lost", "still wrong", "gained")  # in the order of the rows


def build_change_blocks(claims: Claims, is_condensed: bool) -> Iterator[Block]:
    """Yield the blocks that compare each system with its baseline, first those of the system that moved most.

    If `is_condensed`, omit the tables of the other systems.
    """
    plan = claims.plan
    if not plan.pairs:
        return
    focus = comparisons.find_most_changed_pair(claims.items)
    for pair in [focus, *(pair for pair in plan.pairs if pair != focus and not is_condensed)]:
        name = f"examples/{encode_name(pair.system.name)}"
        if table := _build_changed_items_table(claims, pair, name, _MAX_EXAMPLE_COUNT):
            yield replace(table, is_collapsed=pair != focus)
        if claims.items.labels and (table := _build_frequent_changes_table(claims, pair)).rows:
            yield table
    if not overview.is_paired_figure_in_summary(plan):
        yield overview.build_paired_figure(claims)
    yield _build_paired_table(claims)


def build_appendix_blocks(claims: Claims, pairs: Sequence[Pair]) -> Iterator[Block]:
    """Yield a table of the changed items for each of `pairs`, since the PDF may be read without the site."""
    max_row_count = _MAX_APPENDIX_IMAGE_ROW_COUNT if claims.plan.images else _MAX_APPENDIX_ROW_COUNT
    for pair in pairs:
        names = (UserText(system.title) for system in pair.systems)
        table = _build_changed_items_table(claims, pair, f"appendix/{encode_name(pair.system.name)}", max_row_count)
        yield table or Paragraph(format_text("{} and {} are correct on the same items.", *names))


def _build_changed_items_table(claims: Claims, pair: Pair, name: str, max_row_count: int) -> Table | None:
    """Return the table `name` of up to `max_row_count` items that `pair` lost and gained, or None if there are none."""
    lost, gained = (claims(outcome, pair.system) for outcome in (BASELINE_ONLY, CANDIDATE_ONLY))
    row_indices = get_first_row_indices(claims, lost, max(max_row_count // 2, max_row_count - gained.count))
    row_indices += get_first_row_indices(claims, gained, max_row_count - len(row_indices))
    if not row_indices:
        return None
    quantifier = "Some of the items" if len(row_indices) < lost.count + gained.count else "The items"
    caption = format_text("{} that changed{}", quantifier, wording.describe_pair(claims.plan, pair))
    note = format_text("Losses first. In all, {} lost {} and gained {}.", UserText(pair.system.title), lost, gained)
    return replace(drop_empty_columns(build_item_table(claims, name, caption, pair.systems, row_indices)), note=note)


def _get_outcome_title(claims: Claims, outcome: str) -> str:
    pair = claims.plan.pairs[0]
    if len(claims.plan.pairs) > 1:
        pair = Pair(System(name=wording.get_baseline_name(claims.plan)), System(name="this system"))
    return wording.get_outcome_name(claims.plan, pair, outcome)


def _build_paired_table(claims: Claims) -> Table:
    plan = claims.plan
    head = [
        make_column_header("System", 2),
        *(make_column_header(UserText(_get_outcome_title(claims, outcome))) for outcome in OUTCOMES),
    ]
    rows: list[list[Text]] = [
        [(wording.format_system_name(plan, pair.system),), *((claims(outcome, pair.system),) for outcome in OUTCOMES)]
        for pair in plan.pairs
    ]
    return Table(name="paired", caption=("Paired outcomes as a table",), head=head, rows=rows, is_collapsed=True)


def _build_frequent_changes_table(claims: Claims, pair: Pair) -> Table:
    plan, rows = claims.plan, []
    changes = comparisons.find_frequent_changes(claims.items, pair, _MAX_FREQUENT_CHANGE_COUNT + 1)
    note: Text = ("Losses first. Each count is out of the items with that expected label.",)
    if len(changes) > _MAX_FREQUENT_CHANGE_COUNT:
        note += (" Other changes are not shown; none of them is more frequent.",)
    for expected, baseline_prediction, system_prediction in changes[:_MAX_FREQUENT_CHANGE_COUNT]:
        claim = claims("change", pair.system, expected, baseline_prediction, system_prediction)
        label_count = claims.get_pair_claims(pair).get_item_count(Scope.from_label(expected))
        effect = {baseline_prediction: "lost", system_prediction: "gained"}.get(expected, "still wrong")
        names: list[Text] = [
            (wording.format_label_name(plan, label),) for label in (expected, baseline_prediction, system_prediction)
        ]
        rows.append([*names, (effect,), format_text("{} of {}", claim, label_count)])
    prediction_headers = [
        make_column_header(format_text("{} said", wording.format_system_name(plan, system)), 1.3)
        for system in pair.systems
    ]
    return Table(
        name=f"changes/{encode_name(pair.system.name)}",
        caption=format_text("The most frequent changes of prediction{}", wording.describe_pair(claims.plan, pair)),
        head=[
            make_column_header("Expected", 1.3),
            *prediction_headers,
            make_column_header("Effect", 0.7),
            make_column_header("Items"),
        ],
        rows=sorted(rows, key=lambda row: _EFFECTS.index(str(row[3][0]))),
        note=note,
        is_collapsed=True,
    )
