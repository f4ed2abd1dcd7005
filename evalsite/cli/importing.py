"""The `import` command, which converts harness logs to a plan and its data files."""

import shlex
from argparse import Namespace

from evalsite.cli.output import CommandOutput, join_lines
from evalsite.importers.convert import import_logs
from evalsite.importers.log import Harness, ImportOptions
from evalsite.plan.loading import PROJECT_PLAN_PATH


def run_import(arguments: Namespace) -> CommandOutput:
    """Convert the logs that `arguments` name, and return the text to print."""
    harness: Harness
    if arguments.harness == "inspect":
        from evalsite.importers.inspect_ai import logs as harness
    else:
        from evalsite.importers.lm_eval import logs as harness
    requested_names = {kind: getattr(arguments, kind) for kind in ("metric", "filter", "scorer", "reducer")}
    task_patterns = [pattern.strip() for argument in arguments.task for pattern in argument.split(",")]
    import_options = ImportOptions(
        task_patterns=task_patterns,
        item_policy=arguments.items,
        slice_fields=arguments.slice,
        selectors=requested_names,
        question_field=arguments.question,
        epoch=arguments.epoch,
        threshold=arguments.threshold,
        task_arguments=arguments.task_argument,
        correct_values=arguments.correct_value,
        ignored_totals=arguments.ignore_total,
    )
    lines = import_logs(harness, arguments.logs, arguments.out, import_options)
    lines.append(f"Next: evalsite render --plan {shlex.quote(str(arguments.out / PROJECT_PLAN_PATH))}")
    return CommandOutput(join_lines(lines))
