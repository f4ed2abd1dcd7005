"""The table of options, and how a message refers to one.

An entry of `PlanKeys` or `ColumnKeys` is the only declaration of an option. The field of the pydantic model
(`plan.model`), the keyword of `evaluate`, the argparse argument and the option's name in messages derive from it.

This module loads only the standard library, so that `--help` is fast. Its annotations name pydantic types, and are
evaluated only by `plan.model`.
"""

from __future__ import annotations

import shlex
from operator import itemgetter
from typing import TYPE_CHECKING, Literal

from evalsite.plan import flag_values
from evalsite.plan.declarations import Flag, declare_key, iter_flags
from evalsite.plan.syntax import format_flag

if TYPE_CHECKING:
    from evalsite.plan.model import Check, ColumnNames, System
    from evalsite.plan.values import (
        BinsByColumn,
        EncodingName,
        ErrorPolicy,
        FiniteFloat,
        InputPath,
        KeyColumnName,
        NonEmptyTuple,
        PlanName,
        PlanNames,
        PlanValue,
        PlanValues,
        SiteUrl,
        ValuesByColumn,
    )

_POLICIES = ("reject", "incorrect")


# fmt: off
class PlanKeys:
    """The keys of a plan, in the order in which they are serialized. `plan.model` supplies the omitted defaults."""

    format_version: int
    title: PlanName = declare_key("Evaluation report", Flag(
        "--title", "TEXT", "report", "the heading of the report", is_site_only=True))
    question: PlanValue | None = declare_key(None)
    items: InputPath = declare_key("../data/items.csv")
    systems: NonEmptyTuple[System]
    labels: NonEmptyTuple[PlanName] | None = declare_key(None, Flag(
        "--labels", "A,B,C", "scoring", 'the labels in order; put one that contains a comma in "quotes"',
        parse=flag_values.parse_labels))
    label_names: dict[PlanName, PlanName] = declare_key({})
    slice_field: PlanNames | None = declare_key(None, Flag(
        "--slice", "COLUMN", "common", "group by its values or tags (default: source_group)", is_repeatable=True))
    bins: BinsByColumn = declare_key({}, Flag(
        "--bins", "COLUMN[=EDGES]", "report", "group by ranges of a numeric column, as in length=50,100",
        is_repeatable=True, parse=flag_values.parse_bins))
    baseline: PlanName | None = declare_key(None, Flag(
        "--baseline", "NAME", "report", "put this system first"))
    join: Literal["id", "position"] = declare_key("id", Flag(
        "--join", None, "layouts", "join rows by ID (default) or by row number", choices=("id", "position")))
    header: bool = declare_key(True, Flag(
        "--no-header", None, "layouts", "the files have no header row; the columns are named 1, 2, ...", const=False))
    common_items: bool = declare_key(False, Flag(
        "--items", None, "scoring", "common excludes items for which some system has no row",
        choices=("all", "common"), parse=lambda choice: choice == "common"))
    ignore_labels: PlanValues = declare_key((), Flag(
        "--ignore-label", "VALUE", "scoring", "exclude the items with this expected label", is_repeatable=True))
    where: ValuesByColumn = declare_key({}, Flag(
        "--where", "COLUMN=VALUE", "layouts", "keep only the matching rows of each file that has the column",
        is_repeatable=True, parse=flag_values.parse_row_filter))
    missing_values: PlanNames = declare_key((), Flag(
        "--missing-value", "TEXT", "predictions", "a prediction, verdict or number to treat as missing",
        is_repeatable=True))
    expected_from: PlanName | None = declare_key(None, Flag(
        "--expected-from", "FILE", "layouts", "the file or system whose expected answers are used where files differ"))
    threshold: FiniteFloat | None = declare_key(None, Flag(
        "--threshold", "T", "predictions",
        "with --match given, scores >= T are correct; otherwise the decision threshold of a single probability",
        number_type=float))
    score_range: tuple[FiniteFloat, FiniteFloat] | None = declare_key(None, Flag(
        "--score-range", ("MIN", "MAX"), "predictions", "the range of valid scores; any other is an error",
        number_type=float))
    positive_label: PlanName | None = declare_key(None, Flag(
        "--positive-label", "LABEL", "predictions", "the label to which a single probability refers"))
    match: Literal["exact", "normalized", "given"] = declare_key("exact", Flag(
        "--match", "HOW", "common", "exact (default), normalized for short answers, or given",
        choices=("exact", "normalized", "given")))
    missing: ErrorPolicy | None = declare_key(None, Flag(
        "--missing", None, "scoring", "policy for an item without a prediction (default: reject, with exact)",
        choices=_POLICIES))
    unlisted: ErrorPolicy = declare_key("reject", Flag(
        "--unlisted", None, "scoring", "policy for a prediction outside the labels (default: reject)",
        choices=_POLICIES))
    lookalikes: ErrorPolicy = declare_key("reject", Flag(
        "--lookalikes", None, "scoring", "policy for answers such as 1.0 for 1 (default: reject)", choices=_POLICIES))
    compare: Literal["baseline", "previous"] = declare_key("baseline", Flag(
        "--compare", None, "report", "compare each system with the first (default) or the previous one",
        choices=("baseline", "previous")))
    intervals: bool = declare_key(False, Flag(
        "--intervals", None, "report", "add 95% confidence intervals and McNemar's test", const=True))
    subgroups: bool = declare_key(True, Flag(
        "--no-subgroups", None, "report", "do not search for the subgroups in which a change lies", const=False))
    columns: ColumnNames
    show: PlanNames = declare_key((), Flag(
        "--show", "COLUMN", "common", "publish this column, and search it for subgroups", is_repeatable=True,
        is_site_only=True))
    images: PlanName | None = declare_key(None, Flag(
        "--image", "COLUMN", "report", "publish thumbnails of the items' images, from paths or bytes",
        is_site_only=True))
    encoding: EncodingName | dict[str, EncodingName] = declare_key("utf-8", Flag(
        "--encoding", "[FILE=]NAME", "layouts", "the text encoding of one file, or of all (default: utf-8)",
        is_repeatable=True, parse=flag_values.parse_encodings))
    site_url: SiteUrl | None = declare_key(None, Flag(
        "--site-url", "URL", "report", "the URL of the published site, for links from the PDF and Markdown"))
    selections: dict[PlanName, ValuesByColumn] = declare_key({})
    checks: tuple[Check, ...] = declare_key(())


class ColumnKeys:
    """The keys of a plan's `columns`: the name of the input column for each role."""

    id: KeyColumnName = declare_key("item_id", Flag(
        "--id-column", "[FILE=]COLUMN", "columns",
        "the ID column of one file, or of all (default: item_id); repeat it for a composite key",
        is_repeatable=True, parse=flag_values.parse_shared_id_columns))
    expected: PlanName = declare_key("expected_label", Flag(
        "--expected-column", "COLUMN", "columns", "default: expected_label"))
    predicted: PlanName = declare_key("predicted_label", Flag(
        "--predicted-column", "COLUMN", "columns", "default: predicted_label; once for each system in one table",
        is_repeatable=True, parse=flag_values.get_shared_column))
    correct: PlanName = declare_key("correct", Flag(
        "--correct-column", "COLUMN", "columns",
        "the verdicts for --match given (default: correct); once for each system in one table",
        is_repeatable=True, parse=flag_values.get_shared_column))
    system: KeyColumnName | None = declare_key(None, Flag(
        "--system-column", "COLUMN", "layouts",
        "a long table, with a row for each item and system; repeat it for a composite key",
        is_repeatable=True, parse=flag_values.unwrap_single_value))
    probabilities: PlanName | None = declare_key(None, Flag(
        "--probabilities", "NAME", "predictions", "columns NAME + label, or one column of lists, objects or numbers",
        is_repeatable=True, parse=itemgetter(0)))
    confidence: PlanName | None = declare_key(None, Flag(
        "--confidence-column", "COLUMN", "predictions", "publish this column as each prediction's confidence",
        is_site_only=True))


# Each of these sets one plan key.
KEY_FLAGS = (*iter_flags(PlanKeys), *iter_flags(ColumnKeys, "columns."))

# These set keys inside the entries of a list, which `cli.flags` and `cli.check_flags` build.
_LIST_ENTRY_FLAGS = (
    Flag("--rename", "[SYSTEM:]OLD=NEW", "predictions", "replace a predicted value, in one system or in all",
         key="systems.0.rename", is_repeatable=True),
    Flag("--min-match", "F", "checks", "check that the match fraction is at least F, as in 0.8",
         key="checks.0.min", number_type=flag_values.parse_min_match),
    Flag("--max-drop", "F", "checks", "check its drop: overall, by slice and by label",
         key="checks.0.max_drop", number_type=flag_values.parse_max_drop),
    Flag("--alpha", "F", "checks", "significance level of a slice's or label's drop (0.05)",
         key="checks.0.alpha", number_type=flag_values.parse_alpha),
    Flag("--min-items", "N", "checks", "apply the exact bound to groups of N items or more",
         key="checks.0.min_items", number_type=flag_values.parse_min_items),
)
# fmt: on

FLAGS_BY_NAME = {flag.name: flag for flag in (*KEY_FLAGS, *_LIST_ENTRY_FLAGS)}


def format_option(flag: str, *values: object) -> str:
    """Return the option `flag` with `values`, as typed on a command line, in the syntax of the current interface.

    `format_option("--missing", "incorrect")` is `--missing incorrect`, `missing="incorrect"` or
    `"missing": "incorrect"`; see `plan.syntax.use_option_syntax`. `values` may be placeholders, or be omitted.
    A flag that only the command has, such as `--out`, is a flag in every syntax.
    """
    arguments = list(map(str, values))
    if flag not in FLAGS_BY_NAME:
        return shlex.join([flag, *arguments])
    return format_flag(FLAGS_BY_NAME[flag], arguments)
