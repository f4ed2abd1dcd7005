"""Convert Inspect's record of one sample and epoch to a `Sample`."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from evalsite.importers.log import Sample
from evalsite.readers.conversion import convert_to_text

Json = dict[str, Any]
_ATTACHMENT_PREFIX = "attachment://"
_MAX_DATA_URI_HEADER_LENGTH = 100
_LAST_LETTER_INDEX = 25  # Inspect labels the choices after Z as 1, 2, ...
_RETAINED_KEYS = ("id", "epoch", "input", "choices", "target", "metadata", "score", "scores")


def trim_sample_record(sample: Json) -> Json:
    """Return `sample` without its transcript, with attachments resolved and base64 media replaced by their hashes."""
    attachments = sample.get("attachments") or {}

    def resolve_attachments(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: resolve_attachments(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(resolve_attachments, value))
        if not isinstance(value, str):
            return value
        value = (
            attachments.get(value.removeprefix(_ATTACHMENT_PREFIX), value)
            if value.startswith(_ATTACHMENT_PREFIX)
            else value
        )
        is_media = value.startswith("data:") and ";base64," in value[:_MAX_DATA_URI_HEADER_LENGTH]
        return f"data:{hashlib.sha256(value.encode(errors='replace')).hexdigest()}" if is_media else value

    messages = [choice["message"] for choice in (sample.get("output") or {}).get("choices", [])[:1]]
    return {key: resolve_attachments(sample.get(key)) for key in _RETAINED_KEYS} | {
        "response": _extract_text(resolve_attachments(messages)),
        "has_error": bool(sample.get("error")),
    }


def parse_sample(record: Json, scorer: str, numeric_score: float | None) -> Sample:
    """Return the `Sample` for a `record` from `trim_sample_record`, with the answer of `scorer` and `numeric_score`."""
    score = (record["scores"] or {}).get(scorer) or {}
    choices = record["choices"] or []
    target = record["target"] or []
    response = record["response"]
    expected = [target] if isinstance(target, str) else list(target)
    answer = convert_to_text(score.get("answer", response))
    if choices:
        expected, answer = _resolve_choice_letters(expected, answer, choices, scorer, numeric_score)
    explanation = convert_to_text(score.get("explanation"))
    question, media = _extract_text(record["input"]), list(_iter_media(record["input"]))
    return Sample(
        id=str(record["id"]),
        document_hash=_hash_json([question, len(media), sorted(choices), sorted(expected)]),
        # Without log_images, a file is logged as its path, and inline content as a placeholder.
        media_hash=_hash_json(media) if all(source.startswith("data:") for source in media) else "",
        fields=record["metadata"] or {},
        question=question + "".join(f"\n- {choice}" for choice in choices),
        expected=expected,
        answer=answer,
        response="" if response.strip() == answer.strip() else response,
        explanation="" if explanation.strip() == response.strip() else explanation,
        score=numeric_score,
    )


def _resolve_choice_letters(
    targets: list[str], answer: str, choices: list[str], scorer: str, numeric_score: float | None
) -> tuple[list[str], str]:
    """Return `targets` and `answer` with letters replaced by the text of `choices`, which each run may shuffle.

    The answer is "" if it contradicts `numeric_score`.
    """

    def resolve_letters(letters: str) -> str | None:
        tokens = re.findall(r"\d+|[^\s,]", letters)
        indices = [int(token) + _LAST_LETTER_INDEX if token.isdecimal() else ord(token) - ord("A") for token in tokens]
        is_letters = indices and all(0 <= index < len(choices) for index in indices)
        return "; ".join(sorted({choices[index] for index in indices})) if is_letters else None

    if scorer.startswith("choice"):  # this scorer requires all targets; other scorers accept any
        targets = [", ".join(targets)]
    expected = [
        target if target in choices and len(target) > 1 else resolve_letters(target) or target for target in targets
    ]
    if (answer in choices and len(answer) > 1) or not (chosen_text := resolve_letters(answer)):
        return expected, answer
    return expected, chosen_text if numeric_score not in (0, 1) or (chosen_text in expected) == numeric_score else ""


def _hash_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _iter_content_parts(content: Any) -> Iterator[Any]:
    """Yield the parts of `content`: a string, a list of messages, or a list of parts.

    System messages are skipped, because they can differ between runs of the same document.
    """
    if not isinstance(content, list):
        yield content
        return
    for part in content:
        if "role" not in part:
            yield part["text"] if part.get("type") == "text" else part
        elif part["role"] != "system":
            yield from _iter_content_parts(part.get("content"))


def _extract_text(content: Any) -> str:
    return "\n".join(part for part in _iter_content_parts(content) if part and isinstance(part, str))


def _iter_media(content: Any) -> Iterator[str]:
    return (
        convert_to_text(part.get(part.get("type"))) for part in _iter_content_parts(content) if isinstance(part, dict)
    )
