"""Remarks on values that suggest an error in the inputs. They affect no count and no check status."""

from collections.abc import Iterator

from evalsite.analysis import suspect_values
from evalsite.measures.claims import Claims
from evalsite.measures.scope import Scope
from evalsite.report import wording
from evalsite.report.blocks import Strong, Text, UserText, format_text, join_texts, join_with_and
from evalsite.utils.formatting import truncate_text

_MAX_TEXT_LENGTH = 100
_MAX_REPEATED_ANSWER_COUNT = 3


def describe_suspect_values(claims: Claims) -> Iterator[Text]:
    """Yield a paragraph each on repeated wrong answers, unexpected labels and case-variant slices, if there are any."""
    yield from _describe_repeated_answers(claims)
    yield from _describe_unexpected_labels(claims)
    yield from _describe_case_variants(claims)


def _quote_text(text: str) -> Text:
    """Return `text` truncated and in quotation marks, which make a stray full stop or space visible."""
    return format_text("“{}”", UserText(truncate_text(text, _MAX_TEXT_LENGTH)))


def _describe_repeated_answers(claims: Claims) -> Iterator[Text]:
    repeats = [
        (claims("wrong_answer", system, text), system, text)
        for system in claims.plan.systems
        for text in suspect_values.find_repeated_wrong_answers(claims.items, system)
    ]
    repeats.sort(key=lambda repeat: -repeat[0].count)
    sentences = [
        format_text(
            "{} wrong answers of {} are {}: {}.", count, UserText(system.title), Strong("one text"), _quote_text(text)
        )
        for count, system, text in repeats[:_MAX_REPEATED_ANSWER_COUNT]
    ]
    if omitted := repeats[_MAX_REPEATED_ANSWER_COUNT:]:
        systems = wording.list_systems([system for _, system, _ in omitted])
        sentences.append(format_text("More wrong answers repeat in {}.", systems))
    if sentences:
        yield join_texts(sentences, (" ",))


def _describe_unexpected_labels(claims: Claims) -> Iterator[Text]:
    predictions = [
        (count, label, system)
        for system in claims.plan.systems
        for label, count in suspect_values.count_unexpected_labels(claims.items, system).items()
    ]
    predictions.sort(key=lambda prediction: -prediction[0])
    texts = [
        format_text(
            "{} ({} from {})", _quote_text(label), claims("wrong_answer", system, label), UserText(system.title)
        )
        for _, label, system in predictions[: wording.MAX_LISTED_COUNT]
    ]
    if len(predictions) > len(texts):
        texts.append(("others",))
    if texts:
        yield format_text("Some predictions are {}: {}.", Strong("labels that no item expects"), join_with_and(texts))


def _describe_case_variants(claims: Claims) -> Iterator[Text]:
    variants = [
        (field, values)
        for field in claims.plan.slice_fields
        for values in suspect_values.find_case_variant_slices(claims.items, field)
    ]
    texts = []
    for field, values in variants[: wording.MAX_LISTED_COUNT]:
        variant_texts = (
            format_text(
                "{} ({})",
                _quote_text(value),
                wording.format_item_count(claims.get_item_count(Scope.from_slice(field, value))),
            )
            for value in values[: wording.MAX_LISTED_COUNT]
        )
        texts.append(format_text("{} in {}", join_with_and(variant_texts), UserText(field, "code")))
    if len(variants) > len(texts):
        texts.append(("and others",))
    if texts:
        yield format_text(
            "Some slices {}, and are counted apart: {}.", Strong("differ only in case"), join_texts(texts, ("; ",))
        )
