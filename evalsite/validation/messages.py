"""Parts of messages that several validators share."""

from collections.abc import Sequence

from evalsite.matching.lookalikes import JOINED_ANSWERS, LookalikeKind, describe_lookalike, find_label_lookalikes
from evalsite.plan.options import format_option
from evalsite.utils.formatting import format_suggestion, format_value_list, quote_value

_MAX_SUGGESTION_CANDIDATE_COUNT = 2000


def describe_unknown_label(value: str, labels: Sequence[str]) -> str:
    """Return a phrase that names `value`, which is not one of `labels`, and the label that it resembles."""
    if lookalike := find_label_lookalikes([value], labels).get(value):
        return f"{quote_value(value)}, which {describe_lookalike(lookalike)}"
    nearest = format_suggestion(value, labels[:_MAX_SUGGESTION_CANDIDATE_COUNT], 0.75).strip()
    return (
        f"{quote_value(value)}, which is not among the labels {format_value_list(labels, 6)}{nearest and '. '}{nearest}"
    )


def get_lookalike_remedy(kind: LookalikeKind) -> str:
    """Return the remedy for predictions that are lookalikes of `kind`."""
    remedy = kind.remedy.format(
        normalized=format_option("--match", "normalized"), given=format_option("--match", "given")
    )
    if kind is JOINED_ANSWERS:
        return remedy
    return f"{remedy} If they are wrong, count them as incorrect with {format_option('--lookalikes', 'incorrect')}."
