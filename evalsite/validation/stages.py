"""The validators of each stage of the pipeline, in the order in which they run."""

from evalsite.alignment.aligned_sources import AlignedSources
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.selection import Selection
from evalsite.loaders.sources import Sources
from evalsite.matching.matchers import get_matcher
from evalsite.plan.loading import Inputs
from evalsite.scoring.labels import has_closed_labels
from evalsite.scoring.scorers import Scores
from evalsite.utils.formatting import quote_value
from evalsite.validation import expected_labels, merged_rows, predicted_labels, predictions, value_types
from evalsite.validation.label_sets import find_label_sets
from evalsite.validation.policy import run_validators
from evalsite.validation.scores import find_invalid_scores
from evalsite.validation.unused_options import find_unused_options


def validate_sources(inputs: Inputs, sources: Sources) -> list[str]:
    """Raise for the problems of `sources` that need no join. Return a note for each option that has no effect."""
    validators = (
        expected_labels.find_equivalent_declared_labels,
        expected_labels.find_no_items,
        merged_rows.find_merged_items,
        merged_rows.find_merged_predictions,
    )
    run_validators(sources.plan, validators, sources)
    notes = run_validators(sources.plan, [find_unused_options], inputs, sources)
    return [f"No effect: {note.cause}." for note in notes]


def validate_answers(aligned: AlignedSources) -> None:
    """Raise if the expected answers or the predictions of `aligned` are not of a kind that can be compared."""
    if not get_matcher(aligned.plan).compares_answers:
        return
    validators = [expected_labels.find_unlabelled_items, find_label_sets, value_types.find_mismatched_value_types]
    if has_closed_labels(aligned):
        validators += [
            predicted_labels.find_too_many_labels,
            predicted_labels.find_unexpected_labels,
            expected_labels.find_undeclared_labels,
        ]
    run_validators(aligned.plan, validators, aligned)


def validate_scores(aligned: AlignedSources, scores: Scores) -> None:
    """Raise if the `scores` of `aligned` show missing, unlisted or respelt predictions that the plan does not allow."""
    validators = (
        predictions.find_unlisted_lookalikes,
        predictions.find_missing_and_unlisted,
        predictions.find_lookalike_patterns,
        expected_labels.find_mistyped_labels,
        find_invalid_scores,
    )
    run_validators(aligned.plan, validators, aligned, scores)
    matcher = get_matcher(aligned.plan)
    # Lists of accepted answers give no labels, but are matched as exactly. A pattern of lookalikes is the better cause.
    if matcher.compares_answers and not matcher.is_normalizing and scores.labels is None:
        label_validators = predicted_labels.find_too_many_labels, predicted_labels.find_unexpected_labels
        run_validators(aligned.plan, label_validators, aligned)


def validate_items(items: AlignedItems) -> None:
    """Raise if the plan of `items` names a label, column or value that they lack."""
    run_validators(items.plan, [expected_labels.find_unknown_label_names], items.plan)
    for name, terms in items.plan.selections.items():
        items.all_items.validate_selection(Selection.from_terms(terms), f"the selection {quote_value(name)}")
