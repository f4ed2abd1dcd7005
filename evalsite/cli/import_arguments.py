"""The arguments of the `import` command."""

import argparse
from pathlib import Path
from typing import Any


def add_import_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of the `import` command to `parser`."""
    add = parser.add_argument
    add("harness", choices=["lm-eval", "inspect"])
    add(
        "logs",
        nargs="+",
        metavar="RUN",
        help="[NAME=]PATH: a directory, a glob or a log file; the first is the baseline",
    )
    add("--out", type=Path, required=True, metavar="DIR")
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    add("--task", **repeatable, metavar="PATTERN", help="only these tasks or groups, as in 'mmlu_*'; repeatable")
    add(
        "--items",
        choices=["common", "all"],
        help="which items to keep when the runs cover different tasks or documents",
    )
    add("--slice", **repeatable, metavar="FIELD", help="group by this field of the documents; repeatable")
    add("--threshold", type=float, metavar="T", help="an item is correct if its score is at least T (default: 1)")
    add("--task-argument", **repeatable, metavar="NAME", help="publish its value in the task's name; repeatable")
    add(
        "--ignore-total",
        **repeatable,
        metavar="TASK",
        help="accept scores that contradict the logged total, so that check cannot pass; repeatable",
    )
    add("--question", metavar="FIELD", help="lm-eval: the field of the documents to show as the question")
    for harness, kinds in (("lm-eval", ("metric", "filter")), ("inspect", ("scorer", "reducer"))):
        for kind in kinds:
            add(
                f"--{kind}",
                **repeatable,
                metavar="[TASK=]NAME",
                help=f"{harness}: selects one if a task has several; repeatable",
            )
    add(
        "--correct-value",
        **repeatable,
        metavar="[TASK=]VALUE",
        help="inspect: only these values are correct; repeatable",
    )
    add("--epoch", help="inspect: use only this epoch, instead of reducing all epochs")
