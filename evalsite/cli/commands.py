"""The commands that need the evaluation libraries. Each returns whether it passed, and the text to print.

A command imports what only it needs, because start-up is most of the time of a small evaluation.
"""

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from evalsite.checks.evaluation import compute_check_results, run_checks
from evalsite.cli.arguments import add_replay_arguments
from evalsite.cli.check_flags import find_unused_flags
from evalsite.cli.flags import load_command_inputs, load_plan_inputs
from evalsite.cli.output import CommandOutput, join_lines
from evalsite.cli.summary import iter_summary_lines
from evalsite.errors import EvalsiteError, Problem
from evalsite.measures.claims import Claims
from evalsite.pipeline import run_evaluation
from evalsite.plan.loading import load_project_inputs
from evalsite.plan.options import format_option
from evalsite.plan.syntax import use_option_syntax
from evalsite.report.blocks import Block, Bullets, Paragraph, Strong, UserText, format_text, join_with_and
from evalsite.report.sections.checks import build_check_blocks
from evalsite.report.sections.intervals import build_interval_tables
from evalsite.report.sections.subgroups import describe_subgroups
from evalsite.report.sections.suspect_values import describe_suspect_values
from evalsite.site import build


def _describe_skipped_files(participle: str, paths: Iterable[str]) -> list[str]:
    return [f"Not {participle}, since evalsite did not write it: {path}" for path in paths]


def _run_build(arguments: Namespace) -> CommandOutput:
    evaluation = run_evaluation(load_command_inputs(arguments))
    build.build_site(evaluation, arguments.out, arguments.plot_worker)
    last_line = f"Wrote {arguments.out / 'report.md'}, with its artifacts and evidence"
    return CommandOutput(join_lines([*iter_summary_lines(evaluation), last_line]))


def _run_render(arguments: Namespace) -> CommandOutput:
    from evalsite import rendering

    evaluation = run_evaluation(load_command_inputs(arguments))
    warnings = rendering.render_site(evaluation, arguments.out, arguments.plot_worker, arguments.pdf)
    warnings += rendering.open_site(arguments.out) if arguments.open else []
    last_line = f"Wrote {arguments.out / 'index.html'}{' and report.pdf' if arguments.pdf else ''}"
    return CommandOutput(join_lines([*warnings, *iter_summary_lines(evaluation), last_line]))


def _run_check(arguments: Namespace) -> CommandOutput:
    from evalsite.report.renderers.formats import load_macros

    inputs = load_command_inputs(arguments)
    if not inputs.plan.checks and not inputs.flag_checks:
        remedy = f'Give {format_option("--min-match")} or {format_option("--max-drop")}, or add "checks" to the plan.'
        raise EvalsiteError(Problem("no checks are defined", remedy, code="no_checks"))
    items = run_evaluation(inputs).items
    check_results, claims = run_checks(items), Claims(items)
    blocks: list[Block] = [*build_check_blocks(claims, check_results), *map(Paragraph, describe_suspect_values(claims))]
    if subgroup_texts := describe_subgroups(claims):
        blocks += [Paragraph((Strong("Where the change lies:"),)), Bullets(subgroup_texts)]
    blocks += build_interval_tables(claims)
    if flags := find_unused_flags(arguments, items.plan):
        blocks.append(
            Paragraph(
                format_text("No check depends on {}.", join_with_and((UserText(flag, "code"),) for flag in flags))
            )
        )
    markdown = load_macros("md", items.plan.site_url)
    text = "\n".join([*(str(markdown.block(block)) for block in blocks), f"`{items.signature}`"])
    return CommandOutput(join_lines(text.split("\n")), has_passed=check_results.status == "passed")


def _run_replay(arguments: Namespace) -> CommandOutput:
    from evalsite import replay

    replay_parser = ArgumentParser(add_help=False, allow_abbrev=False)
    add_replay_arguments(replay_parser)
    _, render_argv = replay_parser.parse_known_args(arguments.command_argv)
    record = replay.replay_site(render_argv, arguments.out, arguments.against)
    differing_files = {path: entry for path, entry in record["files"].items() if not entry["same"]}
    file_count = len(record["files"])
    lines = [f"{record['status']}: {file_count - len(differing_files)} of {file_count} files are identical"]
    for path, entry in differing_files.items():
        lines.append(f"{path} {'differs' if entry['first'] and entry['second'] else 'is in one site only'}")
        lines += [f"  {line}" for line in entry.get("first_differences", [])]
    if arguments.against:
        lines += record["changes"] or [
            "The inputs that the manifest lists, the plan and the tools' versions are unchanged."
        ]
    if not arguments.against and "report.pdf" not in record["files"]:
        lines.append("No PDF was made, since Quarto was not found.")
    lines += _describe_skipped_files("compared", record["not_compared"])
    lines += [record["signature"], f"Wrote {arguments.out / replay.REPLAY_RECORD_FILE}"]
    return CommandOutput(join_lines(lines), has_passed=not differing_files)


def _run_verify(arguments: Namespace) -> CommandOutput:
    from evalsite.verification import verify

    audit = verify.verify_site(arguments.site)
    if audit.problems:
        lines = [*map(str, audit.problems), f"{arguments.site} fails the audit."]
        return CommandOutput(join_lines(lines), has_passed=False)
    first_line = (
        f"{audit.file_count:,} files match the manifest; every table and {audit.claim_count:,} claims match a recount."
    )
    return CommandOutput(
        join_lines([first_line, *_describe_skipped_files("audited", audit.unmanaged_paths), audit.signature])
    )


def _run_init(arguments: Namespace) -> CommandOutput:
    from evalsite.quarto import project

    directory = arguments.directory
    if directory.is_file():
        remedy = "The first argument is the project directory: evalsite init DIR ITEMS PREDICTIONS..."
        raise EvalsiteError(Problem("is a file, not a directory", remedy, str(directory), code="not_a_directory"))
    has_plan_flags = any(argument.startswith("--") and argument != "--upgrade" for argument in arguments.command_argv)
    if arguments.upgrade:
        if arguments.files or has_plan_flags:
            cause = "--upgrade accepts only the project directory, without files or other flags"
            raise EvalsiteError(Problem(cause, "Edit the plan file instead.", code="conflicting_options"))
        from evalsite.quarto.upgrade import upgrade_project

        return CommandOutput(join_lines(upgrade_project(directory)))
    inputs = load_plan_inputs(arguments) if arguments.files or arguments.plan else None
    if not inputs and has_plan_flags:
        cause = "flags that describe data files were given without data files"
        raise EvalsiteError(Problem(cause, "Give ITEMS PREDICTIONS... after DIR.", code="no_inputs"))
    image_paths: list[str] = []
    if inputs:
        evaluation = run_evaluation(inputs)
        compute_check_results(evaluation.items)  # raises for invalid checks now, instead of at the first render
        inputs = replace(inputs, plan=evaluation.declared_plan)
        image_paths = evaluation.images.paths if evaluation.images else []
    lines = project.init_project(directory, inputs, image_paths)
    return CommandOutput(join_lines([*lines, f"Next: cd {shlex.quote(str(directory))} && quarto render"]))


@use_option_syntax("plan")  # Quarto runs this hook, so the user cannot give flags
def _run_pre_render(arguments: Namespace) -> CommandOutput:
    from evalsite.quarto import hooks
    from evalsite.quarto.generated import update_generated_settings
    from evalsite.quarto.pre_render import run_pre_render, show_preview_error

    try:
        inputs = load_project_inputs(Path(), {})
        update_generated_settings(Path(), inputs.plan)
        evaluation = run_evaluation(inputs)
        warnings = run_pre_render(evaluation, hooks.get_render_context(), arguments.plot_worker)
    except EvalsiteError as error:
        if not hooks.is_preview():
            raise
        show_preview_error(hooks.get_render_context(), error)
        return CommandOutput(str(error))
    return CommandOutput(join_lines([*warnings, *iter_summary_lines(evaluation)]))


def _reject_outdated_hook(_: Namespace) -> CommandOutput:
    from evalsite.quarto.generated import OUTDATED_PROJECT_PROBLEM

    raise EvalsiteError(OUTDATED_PROJECT_PROBLEM)


COMMANDS: dict[str, Callable[[Namespace], CommandOutput]] = {
    "build": _run_build,
    "render": _run_render,
    "check": _run_check,
    "replay": _run_replay,
    "verify": _run_verify,
    "init": _run_init,
    "pre-render": _run_pre_render,
    "quarto-hook": _reject_outdated_hook,
}
