"""Converts the check flags to checks, and finds the flags on which no check depends."""

from argparse import Namespace
from typing import Any

from evalsite.checks.significance import DEFAULT_ALPHA
from evalsite.errors import Problem, raise_if_problems
from evalsite.plan.loading import validate_plan
from evalsite.plan.model import Check, Plan
from evalsite.plan.options import FLAGS_BY_NAME, KEY_FLAGS, format_option


def build_flag_checks(arguments: Namespace) -> tuple[Check, ...]:
    """Return the checks that --min-match and --max-drop in `arguments` define."""
    checks: list[dict[str, Any]] = [] if arguments.min_match is None else [{"min": arguments.min_match}]
    if arguments.max_drop is None:
        _validate_no_drop_flags(arguments)
        return validate_plan({"checks": checks}).checks
    overall_keys = {"max_drop": arguments.max_drop, "alpha": arguments.alpha}
    if arguments.min_items is None:
        group_keys = overall_keys | {"alpha": arguments.alpha or DEFAULT_ALPHA}
    else:
        group_keys = overall_keys | {"min_items": max(arguments.min_items, 1)}  # an empty group's ratio is undefined
    checks += [overall_keys, {"each": "slice", **group_keys}, {"measure": "recall", **group_keys}]
    return validate_plan({"checks": checks}).checks


def _validate_no_drop_flags(arguments: Namespace) -> None:
    max_drop = format_option("--max-drop")
    raise_if_problems(
        [
            Problem(
                f"{format_option(flag.name)} applies only to {max_drop}, which was not given",
                f'Add {max_drop}, or remove the flag. A check in a plan takes its own "{flag.dest}".',
                code="unused_option",
            )
            for flag in (FLAGS_BY_NAME["--alpha"], FLAGS_BY_NAME["--min-items"])
            if getattr(arguments, flag.dest) is not None
        ]
    )


def find_unused_flags(arguments: Namespace, plan: Plan) -> list[str]:
    """Return the flags in `arguments` that affect no check of `plan`.

    `check` accepts them, so that it can share the arguments of `render`.
    """
    flags = [flag for flag in KEY_FLAGS if flag.is_site_only]
    if not any(check.each == "slice" for check in plan.checks):
        flags += [FLAGS_BY_NAME["--slice"], FLAGS_BY_NAME["--bins"]]
    return [flag.name for flag in flags if getattr(arguments, flag.dest)]
