"""Derive the predicted and expected answers for display. No count depends on them.

An answer that contradicts its score is omitted. For multiple choice the log has only likelihoods, so the prediction
is computed as in the harness's `process_results`.
"""

import ast
import os.path
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from evalsite.importers.lm_eval.prompts import extract_last_user_turn
from evalsite.importers.log import Sample
from evalsite.readers.conversion import convert_to_text

Record = dict[str, Any]
TargetParser = Callable[[str, Sequence[str]], list[int]]  # (target, options) -> indices of the correct options
_MAX_INCONSISTENT_FRACTION = 0.05  # of a task's samples; above it, the rest may be consistent only by chance
_TARGET_CHECK_SAMPLE_COUNT = 200
_MIN_CONSTANT_TARGET_COUNT = 4  # this many samples with one identical target indicate a placeholder


def fill_answers(
    samples: Sequence[Sample], records: Sequence[Record], metric: str, config: dict[str, Any]
) -> list[list[str]]:
    """Set the answers of `samples` in place from `records`, and return each record's multiple-choice options.

    `metric` is the selected metric, and `config` is the task's configuration in the results file.
    """
    if not all(_are_likelihoods(record["filtered_resps"]) for record in records):
        options: list[list[str]] = [[] for _ in records]
        for sample, record in zip(samples, records, strict=True):
            _fill_generated_answer(sample, record, metric, config)
        if not _are_targets_answers(samples):
            for sample in samples:
                sample.expected = []
    else:
        options = [_extract_options(record, config) for record in records]
        _fill_multiple_choice_answers(samples, records, options, metric, config)
    pairs = [record.get(metric) for record in records]
    if all(isinstance(pair, list) for pair in pairs):
        _fill_label_pairs(samples, pairs, options)
    return options


def _are_likelihoods(responses: list[Any]) -> bool:
    return all(
        isinstance(response, list) and len(response) == 2 and str(response[1]) in ("True", "False")
        for response in responses
    )


def _parse_target_list(target: Any) -> list[Any]:
    """Return `target` as a list. The harness logs a list as its Python `str`."""
    if isinstance(target, str) and target.startswith("[") and target.endswith("]"):
        with suppress(ValueError, SyntaxError, MemoryError, RecursionError):
            target = ast.literal_eval(target)
    return target if isinstance(target, list) and target else [target]


def _fill_generated_answer(sample: Sample, record: Record, metric: str, config: dict[str, Any]) -> None:
    filtered, target = record["filtered_resps"], record.get("target")
    answers = filtered[0] if len(filtered) == 1 else filtered
    sample.answer = convert_to_text(answers[0] if isinstance(answers, list) and len(answers) == 1 else answers)
    responses = [
        convert_to_text(response)
        for request_responses in record.get("resps") or ()
        for response in _ensure_list(request_responses)
    ]
    if len(responses) > 1:
        responses = [f"Response {number}: {text}" for number, text in enumerate(responses, 1)]
    sample.response = "\n\n".join(responses)
    sample.expected = list(map(convert_to_text, _parse_target_list(target)))
    if isinstance(target, str) and (sample.answer.strip() == target or target in record["doc"].values()):
        sample.expected = [target]  # the answer itself may look like a list
    if choices := config.get("doc_to_choice"):  # the target is then an index
        choices = record["doc"].get(choices) if isinstance(choices, str) else choices
        is_known = isinstance(choices, list) and convert_to_text(target) in map(str, range(len(choices)))
        sample.expected = [convert_to_text(choices[int(convert_to_text(target))])] if is_known else []
    elif len(sample.expected) == 1 and (final_answer := re.search(r"\n#### (.+)\Z", sample.expected[0])):  # as in GSM8K
        sample.solution, sample.expected = sample.expected[0], [final_answer[1]]
    if metric == "exact_match" and sample.score == 0 and sample.answer in sample.expected:
        sample.expected = []


def _are_targets_answers(samples: Sequence[Sample]) -> bool:
    """Return whether the targets resemble the correct answers. A task with custom scoring, like DROP, can log any."""

    def normalize_text(text: str) -> str:
        return re.sub(r"[\W_]", "", text.casefold())

    correct_pairs = [
        (normalize_text(sample.answer), list(map(normalize_text, sample.expected)))
        for sample in samples[:_TARGET_CHECK_SAMPLE_COUNT]
        if sample.score == 1
    ]
    if not correct_pairs:
        return len(samples) < _MIN_CONSTANT_TARGET_COUNT or len({tuple(sample.expected) for sample in samples}) > 1
    return (
        sum(any(target in answer or answer in target for target in targets) for answer, targets in correct_pairs)
        >= len(correct_pairs) / 2
    )


def _ensure_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _get_conditional_requests(record: Record) -> list[list[Any]]:
    """Return the requests of `record`, without the context-free duplicates that mutual information adds."""
    requests: list[list[Any]] = record["arguments"]
    first_half = requests[: len(requests) // 2]
    second_half = requests[len(requests) // 2 :]
    return (
        first_half
        if [["", request[1]] for request in first_half] == [request[:2] for request in second_half]
        else requests
    )


def has_varying_context(record: Record) -> bool:
    """Return whether the requests of `record` differ in their context, as in Winogrande, which has one continuation."""
    requests = _get_conditional_requests(record)
    return any(request[0] != requests[0][0] for request in requests)


def _extract_options(record: Record, config: dict[str, Any]) -> list[str]:
    requests = _get_conditional_requests(record)
    if len(requests) < 2 or len(record["arguments"]) != len(record["filtered_resps"]):
        return []
    if has_varying_context(record):
        contexts = [extract_last_user_turn(request[0]) for request in requests]
        few_shot_length = len(os.path.commonprefix(contexts).rpartition("\n\n")[0])  # noqa: RUF071
        return [context[few_shot_length:].lstrip("\n") for context in contexts]
    delimiter = config.get("target_delimiter", " ")
    continuations = [request[1] for request in requests]
    is_delimited = all(text.startswith(delimiter) for text in continuations)
    return [text.removeprefix(delimiter) for text in continuations] if is_delimited else continuations


def _predict_option_index(record: Record, options: Sequence[str], metric: str) -> int | None:
    """Return the index of the option that `metric` predicts, or None if the rule of `metric` is unknown."""
    likelihoods = np.array([float(response[0]) for response in record["filtered_resps"]])
    scores = likelihoods[: len(options)]
    unconditional = likelihoods[len(options) :]
    if metric == "acc_mutual_info" and len(unconditional):
        scores = scores - unconditional
    elif metric in ("acc_norm", "acc_bytes") and not has_varying_context(record):
        scores = scores / [
            len(option if metric == "acc_norm" else option.encode(errors="replace")) for option in options
        ]
    elif metric != "acc":
        return None
    return int(scores.argmax())  # argmax treats NaN as the maximum, as in the harness


def _parse_target_as_index(target: str, options: Sequence[str]) -> list[int]:
    indices = [{"False": "0", "True": "1"}.get(str(value), str(value)) for value in _parse_target_list(target)]
    return [int(index) for index in indices if index.isdecimal() and int(index) < len(options)]


def _parse_target_as_text(target: str, options: Sequence[str]) -> list[int]:
    return [index for index, option in enumerate(options) if option.strip() == target.strip()][:1]


def _fill_multiple_choice_answers(
    samples: Sequence[Sample], records: Sequence[Record], options: list[list[str]], metric: str, config: dict[str, Any]
) -> None:
    """Set the predicted and expected options of `samples`, except where they contradict the score."""
    with np.errstate(all="ignore"):
        predicted_indices = [
            _predict_option_index(record, row_options, metric) if row_options else None
            for record, row_options in zip(records, options, strict=True)
        ]
    scored_rows = [
        row for row, sample in enumerate(samples) if predicted_indices[row] is not None and sample.score in (0, 1)
    ]

    def parse_targets(parse_target: TargetParser) -> list[list[int]]:
        return [
            parse_target(convert_to_text(record.get("target")), row_options)
            for record, row_options in zip(records, options, strict=True)
        ]

    def find_inconsistent_rows(gold: list[list[int]]) -> set[int]:
        return {
            row for row in scored_rows if not gold[row] or (predicted_indices[row] in gold[row]) != samples[row].score
        }

    # An index is logged as text too, so "1" can be an index or an option's text.
    # Unless the document field's type decides, use the interpretation that contradicts the fewest scores.
    interpretations = [parse_targets(parse_target) for parse_target in _get_target_parsers(records[0], config)]
    inconsistent_counts = [len(find_inconsistent_rows(gold)) for gold in interpretations]
    best_interpretations = [
        gold
        for gold, count in zip(interpretations, inconsistent_counts, strict=True)
        if count == min(inconsistent_counts)
    ]
    inconsistent_rows = find_inconsistent_rows(best_interpretations[0])
    if len(inconsistent_rows) > _MAX_INCONSISTENT_FRACTION * len(scored_rows):
        inconsistent_rows = set(scored_rows)
    for row, (sample, record, row_options) in enumerate(zip(samples, records, options, strict=True)):
        predicted_index = predicted_indices[row]
        gold = [candidate[row] for candidate in best_interpretations if candidate[row]]
        if not row_options:
            sample.expected = [convert_to_text(record.get("target"))]
        elif has_varying_context(record):  # the gold option is not logged, but the score can imply it
            if predicted_index is not None and sample.score in (0, 1):
                other_options = [option for option in row_options if option != row_options[predicted_index]]
                sample.answer = row_options[predicted_index]
                sample.expected = (
                    [row_options[predicted_index]] if sample.score else other_options if len(other_options) == 1 else []
                )
        elif row not in inconsistent_rows:
            sample.answer = (
                row_options[predicted_index] if predicted_index is not None and sample.score in (0, 1) else ""
            )
            is_known = (
                gold and all(candidate == gold[0] for candidate in gold) and (scored_rows or len(interpretations) == 1)
            )
            sample.expected = [row_options[index] for index in gold[0]] if is_known else []


def _get_target_parsers(record: Record, config: dict[str, Any]) -> list[TargetParser]:
    """Return the parsers that can apply. A target that names a document field has the type of that field."""
    field = config.get("doc_to_target")
    if isinstance(field, str) and field in record["doc"]:
        return [_parse_target_as_text if isinstance(record["doc"][field], str) else _parse_target_as_index]
    return [_parse_target_as_index, _parse_target_as_text]


def is_gold_label(label: int | str, record: Record, config: dict[str, Any]) -> bool:
    """Return whether `label` is the target of `record`, or the index or text of the option that the target selects."""
    target = convert_to_text(record.get("target")).strip()
    options = _extract_options(record, config) if _are_likelihoods(record["filtered_resps"]) else []
    indices = _parse_target_as_index(target, options) + _parse_target_as_text(target, options)
    return convert_to_text(label).strip() in {
        target,
        *map(str, indices),
        *(options[index].strip() for index in indices),
    }


def _fill_label_pairs(samples: Sequence[Sample], pairs: Sequence[Any], options: list[list[str]]) -> None:
    """Set the answers from `pairs` of [gold, prediction]. Indices become text if all rows have the same `options`."""
    option_by_index = dict(enumerate(options[0])) if all(row_options == options[0] for row_options in options) else {}
    if len(set(option_by_index.values())) < len(option_by_index):
        option_by_index = {}
    for sample, pair in zip(samples, pairs, strict=True):
        gold, sample.answer = (option_by_index.get(label) or convert_to_text(label) for label in pair)
        sample.expected = [gold]
