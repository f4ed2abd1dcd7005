"""The functions from which the registry builds measures: selectors, argument domains and preconditions."""

from collections.abc import Callable, Container
from dataclasses import dataclass

from evalsite.dataset.columns import (
    BASELINE_ONLY,
    CORRECT,
    EXPECTED_COLUMN,
    MISSING,
    NOT_CORRECT_STATUSES,
    UNLISTED,
    WRONG,
)
from evalsite.dataset.schema import Role
from evalsite.dataset.selection import ALL_ITEMS, Selection, select_statuses
from evalsite.measures.measure import Subject
from evalsite.scoring.agreement import list_agreement_values


def require_column(role: Role) -> Callable[[Subject], object]:
    """Return the precondition that the subject has a column with `role`."""
    return lambda subject: subject.items.get_column_name(role, subject.system)


def get_labels(subject: Subject) -> Container[str]:
    """Return the values of the expected column of `subject`, or () if the answers are free text."""
    return subject.items.get_categorical_column(EXPECTED_COLUMN).index_by_value if subject.items.labels else ()


def get_predicted_labels(subject: Subject) -> Container[str]:
    """Return the values of the prediction column of `subject`, or () if the answers are free text."""
    return (
        subject.items.get_categorical_column(subject.get_column_name("label")).index_by_value
        if subject.items.labels
        else ()
    )


def get_other_system_names(subject: Subject) -> Container[str]:
    """Return the names of all systems but that of `subject`."""
    return [system.name for system in subject.items.plan.systems if system != subject.system]


def get_agreement_levels(subject: Subject) -> Container[str]:
    """Return, as text, each possible count of systems that are correct on an item of `subject`."""
    return [str(count) for count in range(len(subject.items.plan.systems) + 1)]


@dataclass(frozen=True)
class PredictedAnswers:
    """The answers of the system of `subject`. There may be millions, so they are searched and not copied into a set."""

    subject: Subject

    def __contains__(self, text: object) -> bool:
        return isinstance(text, str) and self.subject.items.count(self.subject.select("label", text)) > 0


def make_selector(role: Role, *values: str) -> Callable[[Subject], Selection]:
    """Return the selector of the items in which the subject's column with `role` holds one of `values`."""
    return lambda subject: subject.select(role, *values)


def select_all(_subject: Subject) -> Selection:
    """Select every item."""
    return ALL_ITEMS


def select_by_name(subject: Subject, name: str) -> Selection:
    """Return the selection that the plan defines as `name`."""
    return Selection.from_terms(subject.items.plan.selections[name])


def select_confusion_cell(subject: Subject, expected: str, predicted: str) -> Selection:
    """Select the items with the label `expected` for which `subject` predicts `predicted`."""
    return ALL_ITEMS.filter(EXPECTED_COLUMN, expected) & subject.select("label", predicted)


def select_wrong_answer(subject: Subject, text: str) -> Selection:
    """Select the items for which `subject` answers `text` and is not correct."""
    return subject.select("label", text) & subject.select("status", WRONG, UNLISTED)


def select_prediction_change(subject: Subject, expected: str, baseline_label: str, candidate_label: str) -> Selection:
    """Select the items with the label `expected` whose prediction went from `baseline_label` to `candidate_label`."""
    return select_confusion_cell(subject.baseline, expected, baseline_label) & subject.select("label", candidate_label)


def select_discordant_errors(outcome: str, role: Role, subject: Subject, expected: str, value: str) -> Selection:
    """Select the items with `outcome` and the label `expected` where the incorrect system has `value` for `role`."""
    discordant = ALL_ITEMS.filter(EXPECTED_COLUMN, expected) & subject.select("outcome", outcome)
    return discordant & _get_incorrect_subject(subject, outcome).select(role, value)


def select_discordant_unanswered(outcome: str, subject: Subject) -> Selection:
    """Select the items with `outcome` for which the incorrect system of the pair gave no answer."""
    return subject.select("outcome", outcome) & _get_incorrect_subject(subject, outcome).select("status", MISSING)


def select_gained_over(subject: Subject, other_name: str) -> Selection:
    """Select the items on which `subject` is correct and the system `other_name` is not."""
    return _select_only_first_correct(subject, _get_subject_by_name(subject, other_name))


def select_lost_to(subject: Subject, other_name: str) -> Selection:
    """Select the items on which the system `other_name` is correct and `subject` is not."""
    return _select_only_first_correct(_get_subject_by_name(subject, other_name), subject)


def select_agreement_level(subject: Subject, correct_system_count: str) -> Selection:
    """Select the items on which exactly `correct_system_count` systems are correct."""
    systems, count = subject.items.plan.systems, int(correct_system_count)
    if len(systems) == 1:  # there is no agreement column
        return select_statuses(systems[0], CORRECT) if count else select_statuses(systems[0], *NOT_CORRECT_STATUSES)
    return subject.select("agreement", list_agreement_values(len(systems))[count])


def _get_incorrect_subject(subject: Subject, outcome: str) -> Subject:
    """Return whichever of `subject` and its baseline is not correct on the items with the discordant `outcome`."""
    return subject if outcome == BASELINE_ONLY else subject.baseline


def _get_subject_by_name(subject: Subject, name: str) -> Subject:
    return Subject(subject.items, next(system for system in subject.items.plan.systems if system.name == name))


def _select_only_first_correct(first: Subject, second: Subject) -> Selection:
    return first.select("status", CORRECT) & second.select("status", *NOT_CORRECT_STATUSES)
