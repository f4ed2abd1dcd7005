"""Build a self-contained question from the end of a record's prompt and its choices."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

from evalsite.importers.lm_eval.answers import Record, has_varying_context
from evalsite.importers.lm_eval.prompts import extract_last_user_turn
from evalsite.readers.conversion import convert_to_text

_QUESTION_FIELDS = ("question", "query", "problem", "prompt", "sentence", "goal", "input", "text", "ctx")
_CHOICE_LIST_FIELDS = ("choices", "options")
_SINGLE_CHOICE_FIELD = re.compile(r"(option|choice)_?\w", re.IGNORECASE)
_PROMPT_LABELS = re.compile(r"\A(Question|Q): *|\n[^\n]{1,12}:\s*\Z")
_MIN_FIELD_LENGTH = 20  # a shorter field value could occur in the prompt by chance


def build_question(record: Record, options: Sequence[str], field: str | None) -> str:
    """Return the question of `record`, followed by its `options` unless it already lists them.

    The question is the document's `field` if that is given, and is otherwise extracted from the prompt.
    """
    document = record["doc"]
    if field:
        question = convert_to_text(document.get(field))
    elif not (question := _extract_question(record, options)):
        question = next((document[name] for name in _QUESTION_FIELDS if isinstance(document.get(name), str)), "")
    choices = _get_labeled_choices(document, options)
    is_listed = all(f"{text}\n" in f"{question}\n" for _, text in choices) and "\n" in question
    return "\n".join([question, *(() if is_listed else (key + text for key, text in choices))]).strip()


def _extract_question(record: Record, options: Sequence[str]) -> str:
    """Return the prompt of `record` without its few-shot examples, or "" if it has no single prompt.

    Examples end in a blank line. A passage can too, so text that occurs in a field of the document is kept.
    """
    if not record["arguments"] or (options and has_varying_context(record)):
        return ""
    prompt = extract_last_user_turn(record["arguments"][0][0]).rstrip()
    texts = (value.strip() for value in record["doc"].values() if isinstance(value, str))
    offsets = (prompt.rfind(text) for text in texts if len(text) >= _MIN_FIELD_LENGTH and text != record.get("target"))
    first_offset = min((offset for offset in offsets if offset >= 0), default=len(prompt))
    return _PROMPT_LABELS.sub("", prompt[len(prompt[:first_offset].rpartition("\n\n")[0]) :].lstrip())


def _get_labeled_choices(document: dict[str, Any], options: Sequence[str]) -> list[tuple[str, str]]:
    """Return (prefix, text) for each choice. If `options` are only letters, the texts come from `document`."""
    choice_list = next((document[name] for name in _CHOICE_LIST_FIELDS if document.get(name)), None)
    if isinstance(choice_list, dict):  # as in ARC
        choice_list = choice_list.get("text")
    texts = list(map(convert_to_text, choice_list)) if isinstance(choice_list, list) else []
    keys = [option.strip("(). ") for option in options]
    if any(len(key) > 1 for key in keys) or texts == list(options) != []:
        return [("- ", option.strip()) for option in options]
    if not texts:
        return [
            (f"{name}: ", convert_to_text(value))
            for name, value in document.items()
            if _SINGLE_CHOICE_FIELD.fullmatch(name)
        ]
    prefixes = keys if len(keys) == len(texts) else ascii_uppercase
    return [(f"{prefix}. ", text) for prefix, text in zip(prefixes, texts, strict=False)]
