"""The harness-independent model of a log, the interface of an importer, and the errors for invalid logs."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn, Protocol

from evalsite import limits
from evalsite.errors import EvalsiteError, Problem

MEMORY_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")  # in the `repr` of a Python object
SelectName = Callable[[str, Iterable[str]], str]  # (kind such as "metric", available names) -> selected name


@dataclass(frozen=True)
class LogInfo:
    """The metadata of a log file, from its file name or its header."""

    path: Path
    model: str
    task: str  # empty if the log does not name its task
    created_at: str  # a timestamp that sorts chronologically
    groups: tuple[str, ...] = ()
    arguments: Mapping[str, str] = field(default_factory=dict)  # of the task; these and the settings may be secret
    settings: Mapping[str, str] = field(default_factory=dict)  # of the model, for all tasks of its run
    task_settings: Mapping[str, str] = field(default_factory=dict)  # settings whose default depends on the task
    task_label: str = ""  # distinguishes the variants of a task
    is_finished: bool = True

    @property
    def full_task_name(self) -> str:
        """The task's name, followed by `task_label` if there is one."""
        return f"{self.task} ({self.task_label})" if self.task_label else self.task

    @property
    def task_names(self) -> tuple[str, ...]:
        """The names that a task pattern can match."""
        return self.full_task_name, self.task or self.path.stem, *self.groups


@dataclass(frozen=True)
class SampleIndex:
    """A summary of a log's samples that does not depend on the selected metric or scorer."""

    ids: Set[str] = frozenset()
    scored_ids: Set[str] = frozenset()  # of the samples that have a score and no error in every epoch
    documents: Set[tuple[str, str]] = frozenset()  # the ID and document hash of each logged sample


@dataclass
class Sample:
    """One document of a task, with one system's answer and score."""

    id: str
    document_hash: str = ""  # equal in two logs only for the same document; empty if the log has none
    media_hash: str = ""  # the hash of the document's images, if they were logged
    fields: dict[str, Any] = field(default_factory=dict)
    question: str = ""
    expected: list[str] = field(default_factory=list)  # the accepted answers; empty if unknown
    solution: str = ""
    answer: str = ""
    response: str = ""
    explanation: str = ""
    score: float | None = None  # None where the sample failed, or was never logged

    @property
    def is_logged(self) -> bool:
        """Whether the log contains the document, and not only its ID."""
        return bool(self.document_hash or self.fields)

    def is_same_document(self, other: "Sample") -> bool:
        """Return False if this sample and `other` are both logged and their documents differ."""
        if not (self.is_logged and other.is_logged):
            return True
        if self.media_hash and other.media_hash and self.media_hash != other.media_hash:
            return False
        return (
            self.document_hash == other.document_hash
            if self.document_hash and other.document_hash
            else self.fields == other.fields
        )


@dataclass(frozen=True)
class Log:
    """The samples of a log, scored by one metric or scorer."""

    info: LogInfo
    measure: str  # the name of the metric or scorer, with its filter or reducer
    samples: list[Sample]
    has_labels: bool = False  # the score is whether the answer is the expected one
    remarks: tuple[str, ...] = ()  # for the report; each follows the task's name
    is_reconciled: bool = False  # the scores were compared with a total that the harness logged
    is_truncated: bool = False  # the harness scored samples that the log lacks
    has_total_mismatch: bool = False  # the scores contradict the logged total, and --ignore-total accepted them

    @property
    def first_out_of_range_sample(self) -> Sample | None:
        """The first sample whose score is not from 0 to 1."""
        return next((sample for sample in self.samples if not 0 <= (sample.score or 0) <= 1), None)


@dataclass(frozen=True)
class ImportOptions:
    """The options of `evalsite import`."""

    task_patterns: Sequence[str]  # patterns
    item_policy: str | None  # the value of --items: "common" or "all"
    slice_fields: Sequence[str]
    selectors: Mapping[str, Sequence[str]]  # NAME or TASK=NAME, by kind: metric, filter, scorer or reducer
    question_field: str | None  # the document field that contains the question
    epoch: str | None
    threshold: float | None
    task_arguments: Sequence[str]  # the names of those whose values may be published
    correct_values: Sequence[str]  # VALUE or TASK=VALUE
    ignored_totals: Sequence[str]  # task patterns


class Harness(Protocol):
    """The interface of a module that reads the logs of one harness."""

    INPUT_REMEDY: str  # tells the user which paths to pass

    def find_logs(self, directory: Path) -> list[LogInfo]:
        """Return the metadata of each log under `directory`, recursively."""

    def read_log_info(self, path: Path) -> list[LogInfo]:
        """Return the metadata of the log at `path`, or an empty list if it is an auxiliary file."""

    def read_sample_index(self, log_info: LogInfo) -> SampleIndex:
        """Return the index of the samples in the log `log_info`."""

    def read_log(self, log_info: LogInfo, select: SelectName, options: ImportOptions) -> Log:
        """Read the samples of `log_info`, calling `select` to resolve its metric, filter, scorer or reducer."""


class UnscoredLogError(EvalsiteError):
    """The log has no per-item scores. Its task is excluded if other tasks have scores."""


def raise_log_error(path: Path, cause: str, remedy: str, line: int | None = None, *, code: str) -> NoReturn:
    """Raise `EvalsiteError` with one problem, located at `path` and `line`."""
    raise EvalsiteError(Problem(cause, remedy, str(path), line, code=code))


@contextmanager
def convert_read_errors(harness: Harness, path: Path) -> Iterator[None]:
    """Raise `EvalsiteError` if the log at `path` is too large, or if the block fails to read or parse it."""
    try:
        validate_log_size(path, path.stat().st_size)
        yield
    except OSError as error:
        raise_log_error(path, f"cannot be read: {error.strerror}", harness.INPUT_REMEDY, code="unreadable_file")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise_log_error(
            path,
            f"does not match the log format of the harness ({error!r})",
            harness.INPUT_REMEDY,
            code="invalid_log",
        )


def validate_log_size(path: Path, byte_count: int) -> None:
    """Raise `EvalsiteError` if `byte_count`, the size of the log at `path`, exceeds the file size limit."""
    if byte_count > limits.MAX_FILE_BYTES:
        cause = f"contains {byte_count:,} bytes, which exceeds the limit of {limits.MAX_FILE_BYTES:,} bytes"
        raise_log_error(path, cause, "Run the task in parts, or without logging its images.", code="limit_exceeded")


def raise_unscored_error(path: Path, cause: str, remedy: str, *, code: str) -> NoReturn:
    """Raise `UnscoredLogError` for `path`. A successful import prints `cause` if it excludes the log."""
    raise UnscoredLogError(Problem(cause, remedy, str(path), code=code))
