"""The command's argument parser. The flags that set plan keys come from the table in `plan.options`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evalsite import __version__
from evalsite.cli.import_arguments import add_import_arguments
from evalsite.plan.declarations import Flag, HelpGroup
from evalsite.plan.options import FLAGS_BY_NAME

_DESCRIPTION = """\
Turns expected labels and predictions into a report in which every number opens the rows behind it.

  evalsite render items.csv baseline.csv candidate.csv --open
"""
_EPILOG = (
    "exit status: 0 success; 1 a replay, audit or check did not pass; 2 invalid input or usage; "
    "3 Quarto or the output failed"
)
_INPUTS_HELP = (
    "Each system is PATH or NAME=PATH, and the first is the baseline. Without files, it uses the project here."
)
# Only --help-all lists these groups.
_ADVANCED_GROUP_TITLES: dict[HelpGroup, str] = {
    "columns": "columns (a name can be a dotted path into nested records)",
    "layouts": "layouts",
    "predictions": "predictions, probabilities and scores",
    "scoring": "scoring",
    "report": "report",
}
_HOOK_COMMANDS = ("pre-render", "post-render", "quarto-hook")  # for _evalsite.lua; older projects call the last


class _StoreOnce(argparse.Action):
    """Store a flag's value, and reject a second one. argparse's default action silently keeps the last."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, flag: str | None = None
    ) -> None:
        seen_flags = vars(namespace).setdefault("seen_flags", set())
        if flag in seen_flags:
            raise argparse.ArgumentError(self, "is given more than once, but is not repeatable")
        if flag:
            seen_flags.add(flag)
        setattr(namespace, self.dest, values)


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    """Parse `argv`, or exit with status 2. The result's `command_argv` is the part of `argv` after the command."""
    parser = argparse.ArgumentParser(
        "evalsite", description=_DESCRIPTION, epilog=_EPILOG, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--version", action="version", version=f"evalsite {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def add_command(name: str, summary: str, details: str = "") -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}. {details}"
        subparser = subparsers.add_parser(name, help=summary, description=description, allow_abbrev=False)
        subparser.register("action", None, _StoreOnce)
        return subparser

    render = add_command("render", "write the whole site", _INPUTS_HELP)
    build = add_command("build", "write all but index.html and the PDF", _INPUTS_HELP)
    check = add_command("check", "test bounds on the results, as in CI", _INPUTS_HELP)
    replay = add_command("replay", "render twice, and compare every file", _INPUTS_HELP)
    verify = add_command("verify", "audit a site from its directory alone")
    init = add_command("init", "create a Quarto project", "Given data files, it writes the plan for them.")
    import_ = add_command("import", "convert the logs of lm-evaluation-harness or Inspect", "Each run is a system.")
    for hook in _HOOK_COMMANDS:
        subparsers.add_parser(hook)

    for subparser in (render, build):
        _add_output_argument(subparser, "output/site")
    render.add_argument("--pdf", action="store_true", help="also write report.pdf, which requires Quarto")
    render.add_argument("--open", action="store_true", help="open the report in the default browser")
    add_replay_arguments(replay)
    verify.add_argument("site", type=Path, metavar="SITE")
    init.add_argument("directory", type=Path, nargs="?", default=Path(), metavar="DIR", help="default: .")
    init.add_argument("--upgrade", action="store_true", help="upgrade a project of an earlier release")
    for subparser in (render, build, check, replay, init):
        _add_input_arguments(subparser, shows_all_help="--help-all" in argv)
        subparser.usage = f"%(prog)s {'[DIR] ' if subparser is init else ''}[ITEMS [PREDICTIONS ...]] [options]"
    for subparser in (render, build, check, replay):
        _add_flags(subparser, "checks")
    add_import_arguments(import_)

    if argv and argv[0] in subparsers.choices:  # only a subparser can accept files between flags
        namespace = argparse.Namespace(command=argv[0], command_argv=argv[1:])
        return subparsers.choices[argv[0]].parse_intermixed_args(argv[1:], namespace)
    return parser.parse_args(argv)


def add_replay_arguments(parser: argparse.ArgumentParser) -> None:
    """Add to `parser` the flags of `replay` that it does not pass on to `render`."""
    _add_output_argument(parser, "output/replay")
    parser.add_argument("--against", type=Path, metavar="SITE", help="render once, and compare with this site")


def _add_output_argument(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--out", type=Path, default=Path(default), metavar="DIR", help=f"default: {default}")


def _add_input_arguments(parser: argparse.ArgumentParser, shows_all_help: bool) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help=argparse.SUPPRESS)
    parser.add_argument("--help-all", action="help", help="also: layouts, probabilities, scores, bins, ...")
    _add_flags(parser, "common")
    parser.add_argument("--plan", type=Path, metavar="FILE", help="read the options from a file; flags override it")
    for group, title in _ADVANCED_GROUP_TITLES.items():
        _add_flags(parser.add_argument_group(title), group, is_hidden=not shows_all_help)


def _add_flags(container: argparse._ActionsContainer, group: HelpGroup, is_hidden: bool = False) -> None:
    for flag in FLAGS_BY_NAME.values():
        if flag.group == group:
            help_text = argparse.SUPPRESS if is_hidden else flag.help.replace("%", "%%")
            container.add_argument(flag.name, dest=flag.dest, help=help_text, **_get_argparse_keywords(flag))


def _get_argparse_keywords(flag: Flag) -> dict[str, Any]:
    if flag.const is not None:
        return {"action": "store_const", "const": flag.const}
    keywords: dict[str, Any] = {"metavar": flag.metavar, "choices": flag.choices, "type": flag.number_type}
    if isinstance(flag.metavar, tuple):
        keywords["nargs"] = len(flag.metavar)
    if flag.is_repeatable:
        keywords |= {"action": "append", "default": []}
    return keywords
