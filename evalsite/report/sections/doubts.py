"""Sentences for each `Doubt`, which is a reason that a comparison may be invalid."""

from collections.abc import Iterable

from evalsite.analysis.permutations import detect_label_permutation
from evalsite.checks.doubts import Doubt, count_unshared_items
from evalsite.measures.claims import Claims
from evalsite.measures.scope import Scope
from evalsite.plan.model import System
from evalsite.report import wording
from evalsite.report.blocks import Text, UserText, format_text, join_texts, join_with_and
from evalsite.utils.formatting import truncate_text

_MAX_RELABELLED_COUNT = 3  # limits both the systems described and the labels listed for each
_MAX_TASK_NAME_LENGTH = 60


def describe_doubts(claims: Claims, doubts: Iterable[Doubt]) -> Text:
    """Return the sentences for all `doubts`, separated by spaces."""
    return join_texts((describe_doubt(claims, doubt) for doubt in doubts), (" ",))


def describe_doubt(claims: Claims, doubt: Doubt) -> Text:
    """Return the sentences that explain `doubt`."""
    items, systems = claims.items, doubt.systems

    def list_system_texts(texts: Iterable[Text]) -> Text:
        return wording.list_first(list(texts), len(systems), "systems")

    match doubt.cause:
        case "undeclared_baseline":
            template = "No baseline was named: {} is taken for it only because its rows come first."
            return format_text(template, UserText(claims.plan.systems[0].title))
        case "unbounded_drop":
            return ("A check allows a drop of a hundred points, so it cannot fail.",)
        case "most_left_out":
            template = "Most items were not compared: {} were left out because some system has no row, which leaves {}."
            return format_text(
                template, wording.link_count(count_unshared_items(items), "summary.json"), claims.get_item_count()
            )
        case "most_overruled":
            template = "The files disagree on most expected answers ({}), so their IDs may name different items."
            return format_text(template, wording.link_count(items.left_out.overruled_answers, "summary.json"))
        case "sparse_baseline":
            counts = (
                format_text(
                    "{} answered {} of {}",
                    UserText(system.title),
                    claims("answered_count", system),
                    claims.get_item_count(),
                )
                for system in systems
            )
            text = format_text("Most items were not compared: {}", list_system_texts(counts))
            if unshared_count := count_unshared_items(items):
                text += format_text(", with {} more left out", wording.link_count(unshared_count, "summary.json"))
            return (*text, ".")
        case "repetitive_baseline":
            template = "Most answers of {} are missing or repeat a text that no item accepts, so little was compared."
            return format_text(template, wording.list_systems(systems))
        case "absent_rows":
            counts = (
                format_text(
                    "{} lacks {}",
                    UserText(system.title),
                    wording.link_count(items.left_out.lacking[system.name], "summary.json"),
                )
                for system in systems
            )
            return format_text("Rows that the baseline has are absent: {}.", list_system_texts(counts))
        case "incomplete_tasks":
            return format_text(
                "Some tasks are incomplete or contradict their logged total: {}.",
                list_system_texts(map(_describe_tasks, systems)),
            )
        case "relabelling":
            text = join_texts(
                (_describe_relabelling(claims, system) for system in systems[:_MAX_RELABELLED_COUNT]), (" ",)
            )
            if remaining_systems := systems[_MAX_RELABELLED_COUNT:]:
                text += format_text(" One would also fit {}.", wording.list_systems(remaining_systems))
            return text
        case "nothing_correct":
            paired_systems = [
                member for system in systems if (pair := claims.plan.get_pair(system)) for member in pair.systems
            ]
            return format_text(
                "{} have nothing correct, so no drop can be judged.", wording.list_systems(paired_systems)
            )


def _describe_tasks(system: System) -> Text:
    tasks: list[Text] = [
        (UserText(truncate_text(task, _MAX_TASK_NAME_LENGTH), "code"),) for task in system.incomplete_tasks
    ]
    return format_text("{} for {}", wording.list_first(tasks, len(tasks), "tasks"), UserText(system.title))


def _describe_relabelling(claims: Claims, system: System) -> Text:
    label_pairs, texts = detect_label_permutation(claims.items, system), []
    for label, predicted in label_pairs[:_MAX_RELABELLED_COUNT]:
        names = [wording.format_label_name(claims.plan, value) for value in (predicted, label)]
        text = format_text("{} for {}", *names)
        if claims.items.labels:  # free text has no confusion table to link to
            count, item_count = (
                claims("confusion", system, label, predicted),
                claims.get_item_count(Scope.from_label(label)),
            )
            text += format_text(" ({} of {})", count, item_count)
        texts.append(text)
    if len(label_pairs) > _MAX_RELABELLED_COUNT:
        texts.append(("so on",))
    template = "A relabelling would fit {}: it says {}. Are its codes in another order?"
    return format_text(template, UserText(system.title), join_with_and(texts))
