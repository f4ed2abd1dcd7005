"""Extract the last user message from a prompt that has a chat template."""

import json
import re
from contextlib import suppress
from typing import Any

from evalsite.readers.conversion import convert_to_text

_USER_TURN_START = re.compile(r"<\|im_start\|>user|user<\|end_header_id\|>|<\|user\|>|<start_of_turn>user|\[INST\]")
_TURN_END = re.compile(r"<\|[\w-]+\|>|<end_of_turn>|\[/INST\]")


def extract_last_user_turn(prompt: Any) -> str:
    """Return the last user message of `prompt`, or all of it if it is not a chat. An API model's prompt is JSON."""
    with suppress(ValueError, LookupError, TypeError):
        if isinstance(prompt, list):
            return convert_to_text(
                [message for message in json.loads(prompt[0]) if message["role"] == "user"][-1]["content"]
            )
    text = convert_to_text(prompt)
    turns = _USER_TURN_START.split(text) if "<" in text or "[INST]" in text else [text]
    return _TURN_END.split(turns[-1])[0].strip() if len(turns) > 1 else text
