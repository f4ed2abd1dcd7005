"""Write the data files of an import, one task at a time, and build its plan and summary."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from evalsite.errors import EvalsiteError, Problem
from evalsite.importers.log import ImportOptions, Log, Sample
from evalsite.plan.loading import PROJECT_PLAN_PATH, validate_plan
from evalsite.plan.model import FORMAT_VERSION, encode_name
from evalsite.readers.conversion import convert_to_text
from evalsite.utils.filesystem import encode_json
from evalsite.utils.formatting import format_suggestion, format_value_list, quote_value
from evalsite.utils.string_arrays import sort_naturally

_TEXT_COLUMNS = ("question", "solution", "response", "explanation")
# A document field cannot be written as source_group, because that column does not allow empty values.
_RESERVED_COLUMNS = ("item_id", "expected_label", "source_group", "metric", *_TEXT_COLUMNS)
_MAX_TITLE_NAME_COUNT = 4
_ENCODER = json.JSONEncoder(ensure_ascii=False)


class ProjectWriter:
    """Appends items and predictions to temporary files, and accumulates what the plan and the summary need."""

    def __init__(
        self,
        temporary_directory: Path,
        system_names: Sequence[str],
        groups_by_task: Mapping[str, Sequence[str]],
        options: ImportOptions,
    ) -> None:
        """Validate `system_names`, and prepare to write the tasks of `groups_by_task` to `temporary_directory`."""
        validate_plan({"systems": [{"name": name} for name in system_names]})
        self._groups_by_task = groups_by_task
        self._threshold = options.threshold
        self._keeps_common_items = options.item_policy == "common"
        self._items_path = temporary_directory / "items.jsonl"
        self._prediction_paths = {
            name: temporary_directory / f"{encode_name(name)}_predictions.jsonl" for name in system_names
        }
        self._task_slices = ["task"] if len(groups_by_task) > 1 else []
        if (
            len(groups_by_task) > 1
            and any(groups_by_task.values())
            and len(set(map(tuple, groups_by_task.values()))) > 1
        ):
            self._task_slices.insert(0, "group")
        reserved_columns = (*_RESERVED_COLUMNS, *self._task_slices)
        self._field_by_slice = {
            f"doc_{name}" if name in reserved_columns else name: name for name in options.slice_fields
        }
        self.item_count = self._excluded_count = 0
        self.measure_by_task: dict[str, str] = {}
        self._score_counts: dict[str, Counter[float]] = {name: Counter() for name in system_names}
        self._written_columns: set[str] = set()
        self._document_fields: dict[str, None] = {}
        self._labels: set[str] | None = set()  # None unless every task has labels

    def add_task(self, task: str, logs: Mapping[str, Log], documents: Sequence[Sample]) -> None:
        """Append `documents` to the items file, and the samples of `logs`, by system name, to the prediction files."""
        prefix = f"{task}/" if len(self._groups_by_task) > 1 else ""
        samples = {name: logs[name].samples if name in logs else [] for name in self._prediction_paths}
        kept_ids = {document.id for document in documents}
        for system_samples in samples.values() if self._keeps_common_items else ():
            kept_ids &= {sample.id for sample in system_samples}
        self.item_count += len(kept_ids)
        self._excluded_count += len(documents) - len(kept_ids)
        self.measure_by_task[task] = next(iter(logs.values())).measure
        task_columns = {
            name: {"task": task, "group": list(self._groups_by_task[task] or [task])}[name]
            for name in self._task_slices
        }
        task_columns |= {"metric": self.measure_by_task[task]} if prefix else {}
        self._append_records(
            self._items_path, (self._build_item_record(prefix, document) | task_columns for document in documents)
        )
        for name, path in self._prediction_paths.items():
            self._score_counts[name].update(
                sample.score for sample in samples[name] if sample.score is not None and sample.id in kept_ids
            )
            self._append_records(path, (_build_prediction_record(prefix, sample) for sample in samples[name]))
        if self._labels is not None and all(log.has_labels for log in logs.values()):
            all_samples = (sample for system_samples in samples.values() for sample in system_samples)
            self._labels.update(label.strip() for sample in all_samples for label in (sample.answer, *sample.expected))
        else:
            self._labels = None

    def _build_item_record(self, prefix: str, document: Sample) -> dict[str, Any]:
        self._document_fields |= dict.fromkeys(document.fields)
        record = {"item_id": prefix + document.id, "expected_label": document.expected}
        record |= {"question": document.question, "solution": document.solution}
        return record | {
            column: convert_to_text(document.fields.get(name)) for column, name in self._field_by_slice.items()
        }

    def _append_records(self, path: Path, records: Iterable[dict[str, Any]]) -> None:
        # A truncated model output can end in a lone surrogate, which UTF-8 cannot encode.
        with path.open("a", encoding="utf-8", errors="replace", newline="\n") as file:
            for record in records:
                record = {key: value for key, value in record.items() if value or key not in _TEXT_COLUMNS}
                self._written_columns.update(record)
                file.write(_ENCODER.encode(record) + "\n")

    @property
    def _effective_threshold(self) -> float | None:
        """The minimum score of a correct item, or None if all scores are 0 or 1 and no threshold was given."""
        is_graded = any(scores.keys() - {0, 1} for scores in self._score_counts.values())
        return 1 if self._threshold is None and is_graded else self._threshold

    @property
    def _pooling_note(self) -> str:
        if len(self.measure_by_task) < 2:
            return ""
        return (
            f"The total pools the items of {len(self.measure_by_task):,} tasks, "
            "so it can differ from an average over tasks."
        )

    @property
    def _shown_columns(self) -> list[str]:
        metric = ["metric"] if len(set(self.measure_by_task.values())) > 1 else []
        return [name for name in _TEXT_COLUMNS if name in self._written_columns] + metric

    def build_files(
        self, remarks: Sequence[str], incomplete_tasks: Mapping[str, Sequence[str]]
    ) -> dict[str, bytes | Path]:
        """Return the plan's content and the data files' temporary paths, by path relative to the output directory.

        `remarks` are shown in the report. `incomplete_tasks` is by system name. Raise `EvalsiteError` if a slice
        field is in no document.
        """
        self._field_by_slice = {
            column: name
            for column, name in self._field_by_slice.items()
            if name in self._document_fields or name not in self._task_slices
        }
        for name in self._field_by_slice.values():
            if name not in self._document_fields:
                field_names = format_value_list(self._document_fields, 30) or "none"
                remedy = f"{format_suggestion(name, self._document_fields)}Available fields: {field_names}."
                raise EvalsiteError(
                    Problem(
                        f"the documents have no field {quote_value(name)} for --slice",
                        remedy,
                        code="unknown_document_field",
                    )
                )
        (task, measure), *other_tasks = self.measure_by_task.items()
        plan = {
            "format_version": FORMAT_VERSION,
            "title": self._build_title() if other_tasks else f"{task} ({measure})",
            "question": " ".join([self._pooling_note, *remarks]).strip(),
            "items": f"../data/{self._items_path.name}",
            "systems": [
                {"name": name, "predictions": f"../data/{path.name}"}
                | ({"incomplete_tasks": incomplete_tasks[name]} if name in incomplete_tasks else {})
                for name, path in self._prediction_paths.items()
            ],
            "match": "exact" if self._labels else "given",
            "labels": sort_naturally(self._labels or ()) or None,
            "threshold": None if self._labels else self._effective_threshold,
            "missing": "incorrect",
            "common_items": self._keeps_common_items or None,
            "slice_field": [*self._task_slices, *self._field_by_slice],
            "show": self._shown_columns,
        }
        plan = {key: value for key, value in plan.items() if value not in (None, "")}
        validate_plan(plan)
        data_files = {f"data/{path.name}": path for path in (self._items_path, *self._prediction_paths.values())}
        return {PROJECT_PLAN_PATH.as_posix(): encode_json(plan), **data_files}

    def _build_title(self) -> str:
        names = list(dict.fromkeys((self._groups_by_task[task] or [task])[0] for task in self.measure_by_task))
        title = ", ".join(names) if len(names) <= _MAX_TITLE_NAME_COUNT else f"{len(self.measure_by_task):,} tasks"
        distinct_measures = {*self.measure_by_task.values()}
        return f"{title} ({distinct_measures.pop()})" if len(distinct_measures) == 1 else title

    def iter_summary_lines(self) -> Iterator[str]:
        """Yield the lines for stdout: each system's counts, the threshold, and the columns that the plan publishes."""
        threshold = self._effective_threshold
        for name, scores in self._score_counts.items():
            correct_count = sum(
                count for score, count in scores.items() if score >= (1 if threshold is None else threshold)
            )
            line = f"{name}: {correct_count:,} of {self.item_count:,} correct"
            if missing_count := self.item_count - scores.total():
                line += f", {missing_count:,} missing"
            if threshold is not None:
                line += f"; mean score {sum(score * count for score, count in scores.items()) / self.item_count:.3f}"
            yield line
        if len(self._score_counts) > 1:
            yield f"The baseline is {next(iter(self._score_counts))}. To choose another, render with --baseline."
        if self._excluded_count:
            yield f"Left out: {self._excluded_count:,} items that some run lacks."
        if threshold is not None:
            yield f"An item is correct from a score of {threshold:g} up. Change that with --threshold."
        if self._pooling_note:
            yield self._pooling_note
            tasks_by_measure = defaultdict(list)
            for task, measure in self.measure_by_task.items():
                tasks_by_measure[measure].append(task)
            yield from (
                f"By {measure}: {format_value_list(tasks, 6)}."
                for measure, tasks in tasks_by_measure.items()
                if len(tasks_by_measure) > 1
            )
        columns = format_value_list([*self._task_slices, *self._field_by_slice, *self._shown_columns], 30)
        yield f"The plan will publish each item's ID, answers and scores, and the columns {columns}."
        yield "To keep a column private, remove its name from the plan."


def describe_unscored_tasks(tasks: Sequence[str]) -> str:
    """Return the remark that `tasks` were excluded for having no per-item scores, or "" if there are none."""
    return f"Left out, with no score for each item: {format_value_list(tasks, 30)}." if tasks else ""


def _build_prediction_record(prefix: str, sample: Sample) -> dict[str, Any]:
    answer = sample.answer.strip()
    response = "" if sample.response.strip() == answer else sample.response
    explanation = "" if sample.explanation.strip() in (answer, sample.response.strip()) else sample.explanation
    record = {"item_id": prefix + sample.id, "predicted_label": sample.answer, "correct": sample.score}
    return record | {"response": response, "explanation": explanation}
