"""The optional table of confidence intervals and p-values."""

from collections.abc import Iterator

from evalsite.measures.claims import Claims
from evalsite.plan.model import System
from evalsite.report import wording
from evalsite.report.blocks import Table, Text, UserText, format_aside, format_text, make_column_header

_MAX_EXPANDED_ROW_COUNT = 12
_ASSUMPTIONS_NOTE = (
    "These assume that the items were drawn independently from the cases that matter. The intervals are Wilson's for a "
    "system and Newcombe's for a paired difference, and p is from the exact two-sided McNemar test."
)


def build_interval_tables(claims: Claims) -> Iterator[Table]:
    """Yield the table of 95% intervals and p-values if `claims.plan.intervals` is set, otherwise nothing."""
    plan = claims.plan
    if not plan.intervals:
        return

    def format_interval(measure: str, system: System) -> Text:
        return format_text("{} to {}", claims(f"{measure}_low", system), claims(f"{measure}_high", system))

    head = [
        make_column_header("System", 1.5),
        make_column_header(wording.to_sentence_case(wording.get_measure_name(plan))),
        make_column_header("95% interval"),
    ]
    if plan.pairs:
        head += [make_column_header("Difference"), make_column_header("95% interval"), make_column_header("p")]
    rows = []
    for system in plan.systems:
        row: list[Text] = [(wording.format_system_name(plan, system),), (claims("match_fraction", system),)]
        row.append(format_interval("interval", system))
        if pair := plan.get_pair(system):
            row.append((claims("points", system), format_aside("from {}", UserText(pair.reference.title))))
            row += [format_interval("difference", system), (claims("p_value", system),)]
        rows.append(row + [()] * (len(head) - len(row)))
    note: Text = (_ASSUMPTIONS_NOTE,)
    if len(plan.pairs) > 1:
        note += (" No comparison is adjusted for the others, so a small p by chance is likelier.",)
    yield Table(
        name="intervals",
        caption=("Intervals",),
        head=head,
        rows=rows,
        note=note,
        is_collapsed=len(rows) > _MAX_EXPANDED_ROW_COUNT,
    )
