"""The definition of every measure. Claims, artifacts and checks all read MEASURES, so a new measure is one entry."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from evalsite.dataset.columns import (
    ANSWERED_STATUSES,
    BASELINE_ONLY,
    BOTH_CORRECT,
    BOTH_WRONG,
    CANDIDATE_ONLY,
    CORRECT,
    NOT_CORRECT_STATUSES,
    OUTCOMES,
    STATUSES,
)
from evalsite.dataset.schema import Role
from evalsite.matching.lookalikes import LOOKALIKE_KINDS
from evalsite.measures import formulas, selectors
from evalsite.measures.formulas import Formula
from evalsite.measures.measure import Measure, ResultTableName, Subject
from evalsite.measures.selectors import get_labels, get_predicted_labels, make_selector, require_column, select_all


def get_operands(measure: Measure) -> list[Measure]:
    """Return the primitive measures that the formula of `measure` takes. A primitive measure is its own operand."""
    return [MEASURES[name] for name in measure.operand_names] or [measure]


def are_preconditions_met(measure: Measure, subject: Subject) -> bool:
    """Return whether `subject` meets the preconditions of `measure` and of its operands."""
    return all(required.precondition(subject) for required in (measure, *get_operands(measure)))


def is_applicable(measure: Measure, subject: Subject) -> bool:
    """Return whether `subject` is of the kind that `measure` takes, and meets its preconditions."""
    if (measure.subject_kind == "items") != (subject.system is None):
        return False
    if measure.subject_kind == "pair" and subject.system and not subject.items.plan.get_pair(subject.system):
        return False
    return are_preconditions_met(measure, subject)


def _store_in(*tables: ResultTableName) -> dict[ResultTableName, str]:
    return dict.fromkeys(tables, "")


def _define_checkable(name: str, formula: Formula, operand_names: tuple[str, ...], *tables: ResultTableName) -> Measure:
    return Measure(name, formula=formula, operand_names=operand_names, table_keys=_store_in(*tables), is_checkable=True)


def _define_per_label(name: str, formula: Formula, operand_names: tuple[str, ...], display_name: str = "") -> Measure:
    measure = _define_checkable(name, formula, operand_names, "label")
    return replace(measure, allowed_scopes="label", display_name=display_name)


def _define_average(name: str, formula: Formula, operand_names: tuple[str, ...], display_name: str = "") -> Measure:
    measure = _define_checkable(name, formula, operand_names, "system")
    return replace(measure, allowed_scopes="except_label", precondition=get_labels, display_name=display_name)


def _define_flag_count(name: str, role: Role, value: str = "yes") -> Measure:
    """Define the count of the items that have `value` in the optional column with `role`."""
    return Measure(name, selector=make_selector(role, value), precondition=require_column(role))


def _define_statistic(
    name: str, formula: Formula, operand_names: tuple[str, ...], table_keys: Mapping[ResultTableName, str]
) -> Measure:
    """Define an inferential statistic, which is available only with the plan's `intervals` and only for all items."""
    return Measure(
        name,
        "pair" if operand_names[0] in OUTCOMES else "system",
        formula=formula,
        operand_names=operand_names,
        allowed_scopes="overall",
        precondition=lambda subject: subject.items.plan.intervals,
        table_keys=table_keys,
    )


def _define_discordant_counts(outcome: str) -> list[Measure]:
    """Define the counts that break down the items with the discordant `outcome` by the incorrect system's result."""
    select_unanswered = partial(selectors.select_discordant_unanswered, outcome)
    select_by_label = partial(selectors.select_discordant_errors, outcome, "label")
    select_by_status = partial(selectors.select_discordant_errors, outcome, "status")
    return [
        Measure(f"{outcome}_unanswered", "pair", select_unanswered, table_keys={"unanswered": outcome}),
        Measure(f"{outcome}/predicted", "pair", select_by_label, argument_domains=(get_labels, get_labels)),
        Measure(f"{outcome}/status", "pair", select_by_status, argument_domains=(get_labels, lambda _: STATUSES)),
    ]


# The item count of a selection that the plan defines. Its claim's ID is the selection's name alone.
NAMED_SELECTION_COUNT = Measure(
    name="named_selection_count",
    subject_kind="items",
    selector=selectors.select_by_name,
    argument_domains=(lambda subject: subject.items.plan.selections,),
    allowed_scopes="overall",
    is_name_in_id=False,
)
_ACCURACY_OPERANDS = ("correct_count", "item_count")
_F1_OPERANDS = (*_ACCURACY_OPERANDS, "predicted_count")
_DISCORDANT_OPERANDS = (CANDIDATE_ONLY, BASELINE_ONLY)
_PAIRED_OPERANDS = (*_DISCORDANT_OPERANDS, BOTH_CORRECT, BOTH_WRONG)
_SCORE_SUM = Measure(
    "score_sum", selector=select_all, formula=formulas.SUM, summed_role="score", precondition=require_column("score")
)
# The artifacts list measures in this order.
_DEFINITIONS = [
    NAMED_SELECTION_COUNT,
    Measure(
        "item_count", "items", select_all, table_keys={"system": "total_count", "label": "expected_count", "slice": ""}
    ),
    Measure(
        "predicted_count",
        selector=select_all,
        allowed_scopes="label",
        is_grouped_by_prediction=True,
        precondition=get_labels,
        table_keys=_store_in("label"),
    ),
    Measure(
        "correct_count", selector=make_selector("status", CORRECT), table_keys=_store_in("system", "label", "slice")
    ),
    *(Measure(f"{status}_count", selector=make_selector("status", status)) for status in NOT_CORRECT_STATUSES),
    _define_checkable("match_fraction", formulas.RATIO, _ACCURACY_OPERANDS, "system", "slice"),
    _SCORE_SUM,
    _define_checkable("mean_score", formulas.MEAN, ("score_sum", "item_count"), "system", "slice"),
    replace(_SCORE_SUM, name="answered_score_sum", selector=make_selector("status", *ANSWERED_STATUSES)),
    Measure(
        "answered_mean_score",
        formula=formulas.MEAN,
        operand_names=("answered_score_sum", "answered_count"),
        table_keys=_store_in("system"),
    ),
    Measure("answered_count", selector=make_selector("status", *ANSWERED_STATUSES), table_keys=_store_in("system")),
    _define_checkable("coverage", formulas.RATIO, ("answered_count", "item_count"), "system"),
    _define_per_label("recall", formulas.RATIO, _ACCURACY_OPERANDS),
    _define_per_label("precision", formulas.RATIO, ("correct_count", "predicted_count")),
    _define_per_label("f1", formulas.F1, _F1_OPERANDS, "F1"),
    _define_average("macro_f1", formulas.MACRO_F1, _F1_OPERANDS, "macro F1"),
    _define_average("weighted_f1", formulas.WEIGHTED_F1, _F1_OPERANDS, "weighted F1"),
    _define_average("balanced_accuracy", formulas.MEAN_RECALL, _ACCURACY_OPERANDS),
    _define_statistic("interval_low", formulas.WILSON_LOW, _ACCURACY_OPERANDS, {"system": "interval"}),
    _define_statistic("interval_high", formulas.WILSON_HIGH, _ACCURACY_OPERANDS, {"system": "interval"}),
    Measure("confusion", selector=selectors.select_confusion_cell, argument_domains=(get_labels, get_labels)),
    Measure("wrong_answer", selector=selectors.select_wrong_answer, argument_domains=(selectors.PredictedAnswers,)),
    _define_flag_count("contains_answer", "contains_answer"),
    _define_flag_count("punctuation_only", "punctuation"),
    *(_define_flag_count(f"{kind.name}_lookalikes", "lookalike", kind.name) for kind in LOOKALIKE_KINDS),
    # A system and its baseline
    *(
        Measure(
            name=outcome,
            subject_kind="pair",
            selector=make_selector("outcome", outcome),
            table_keys=_store_in("paired"),
            is_checkable=outcome == BASELINE_ONLY,
        )
        for outcome in OUTCOMES
    ),
    *_define_discordant_counts(BASELINE_ONLY),
    *_define_discordant_counts(CANDIDATE_ONLY),
    Measure("changed_count", "pair", make_selector("outcome", BASELINE_ONLY, CANDIDATE_ONLY)),
    Measure("difference", "pair", formula=formulas.DIFFERENCE, operand_names=_DISCORDANT_OPERANDS),
    Measure("points", "pair", formula=formulas.RATIO_DIFFERENCE, operand_names=(*_DISCORDANT_OPERANDS, "item_count")),
    Measure(
        name="change",
        subject_kind="pair",
        selector=selectors.select_prediction_change,
        argument_domains=(get_labels, lambda subject: get_predicted_labels(subject.baseline), get_predicted_labels),
    ),
    _define_statistic("difference_low", formulas.NEWCOMBE_LOW, _PAIRED_OPERANDS, {"intervals": "difference"}),
    _define_statistic("difference_high", formulas.NEWCOMBE_HIGH, _PAIRED_OPERANDS, {"intervals": "difference"}),
    _define_statistic("p_value", formulas.MCNEMAR, _DISCORDANT_OPERANDS, _store_in("intervals")),
    Measure(
        name="drop_p_value",
        subject_kind="pair",
        formula=formulas.SIGN_TEST,
        operand_names=_DISCORDANT_OPERANDS,
        precondition=lambda subject: any(check.max_drop is not None for check in subject.items.plan.checks),
    ),
    # Any two systems
    *(
        Measure(name, selector=selector, argument_domains=(selectors.get_other_system_names,), compares_systems=True)
        for name, selector in (("gained_over", selectors.select_gained_over), ("lost_to", selectors.select_lost_to))
    ),
    # All systems
    Measure("agreement", "items", selectors.select_agreement_level, argument_domains=(selectors.get_agreement_levels,)),
    Measure(
        name="agreement_share",
        subject_kind="items",
        formula=formulas.RATIO,
        operand_names=("agreement", "item_count"),
        argument_domains=(selectors.get_agreement_levels,),
    ),
    Measure("same_wrong_answer", "items", make_selector("shared", "yes"), precondition=require_column("shared")),
]
MEASURES = {measure.name: measure for measure in _DEFINITIONS}
