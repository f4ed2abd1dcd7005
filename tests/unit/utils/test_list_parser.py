"""Parsing of list literals in JSON, Python and NumPy notation."""

import numpy as np
import pytest

from evalsite.utils.list_parser import parse_list


@pytest.mark.parametrize(
    ("text", "members"),
    [
        ("[]", []),
        ("[1,2]", ["1", "2"]),
        ("[ 0 13 25]", ["0", "13", "25"]),
        ("[0.  1.5]", ["0.0", "1.5"]),
        ('["a", null, 1.50, true, NaN]', ["a", "1.50", "true"]),
        ("['x', 2, None, nan, True]", ["x", "2", "true"]),
        ("['a' 'b'\n 'c']", ["a", "b", "c"]),
        (str(["10\xa0kg", "it's 5\"", "a, b", "None"]), ["10\xa0kg", "it's 5\"", "a, b", "None"]),
        (str([np.str_("a"), np.int64(3), np.True_]), ["a", "3", "true"]),
        ("('a',)", ["a"]),
        ("{'a', 'b'}", ["a", "b"]),
        (r"['C:\data']", [r"C:\data"]),
    ],
)
def test_parse_list_returns_every_member(text, members):
    assert parse_list(text) == members


@pytest.mark.parametrize(
    "text", ["", "a", "[CLS]", "(5)", "(10, 20]", "[0, 10)", "[1] Oslo [2]", '{"a": 1}', "[" * 9999]
)
def test_parse_list_returns_none_for_other_text(text):
    assert parse_list(text) is None
