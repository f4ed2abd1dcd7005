#!/usr/bin/env python
"""usage: run_pycm.py DATA OUT"""

import sys
from pathlib import Path

from common import SYSTEMS, load_aligned_items
from pycm import Compare, ConfusionMatrix

output_directory = Path(sys.argv[2])
output_directory.mkdir(parents=True, exist_ok=True)
items, labels = load_aligned_items(sys.argv[1])
y_true, confusion_matrices = items.expected_label.tolist(), {}
for system in SYSTEMS:
    confusion_matrices[system] = ConfusionMatrix(
        actual_vector=y_true, predict_vector=items[system].tolist(), classes=labels
    )
    result = confusion_matrices[system].save_html(str(output_directory / system), color=(31, 119, 180), shortener=False)
    assert result["Status"], result  # pycm returns errors instead of raising them
assert Compare(confusion_matrices).save_report(str(output_directory / "compare"))["Status"]
