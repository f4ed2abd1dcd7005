"""Convert one scorer's values to numbers, and reduce them over epochs."""

import math
import shlex
import statistics
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evalsite.importers.inspect_ai.samples import Json
from evalsite.importers.log import SelectName, raise_log_error
from evalsite.importers.totals import is_finite_number
from evalsite.readers.conversion import convert_to_text
from evalsite.utils.formatting import format_value_list, quote_value, truncate_text

_SCORE_BY_LETTER = {"C": 1, "P": 0.5, "I": 0, "N": 0}
_SCORE_BY_WORD = {"yes": 1, "true": 1, "no": 0, "false": 0}


@dataclass(frozen=True)
class ScoreReader:
    """Reads the scores of `scorer` from the parsed Inspect `log`."""

    path: Path
    log: Json
    scorer: str
    key: str | None  # if the scorer's values are dictionaries
    correct_values: tuple[str, ...]

    def format_correct_value_remedy(self) -> str:
        """Return the advice on how to set the correct values of this log's task."""
        option = "--correct-value " + shlex.quote(f"{self.log['eval']['task']}=VALUE")
        if self.correct_values:
            return (
                f"Only {format_value_list(self.correct_values)} counted as correct. "
                f"Set the values of each task separately, as in {option}."
            )
        return f"If the task defines which values are correct, specify them with {option}."

    def get_score(self, sample: Json) -> Json:
        """Return the scorer's score object in `sample`, or an empty dictionary."""
        return (sample["scores"] or {}).get(self.scorer) or {}

    def get_value(self, score: Json) -> Any:
        """Return the value of `score`, or its entry for `key` if the value is a dictionary."""
        value = score.get("value")
        return value.get(self.key) if self.key is not None and isinstance(value, dict) else value

    def parse_score(self, sample_id: Any, score: Json) -> float | None:
        """Convert `score` as Inspect's `value_to_float` does, or return None if it is null or not finite.

        Raise `EvalsiteError`, naming `sample_id`, for a value that Inspect would count as 0 with a warning.
        """
        value = self.get_value(score)
        if value is None or (isinstance(value, float) and not math.isfinite(value)):
            return None
        if self.correct_values:
            representations = {str(value), convert_to_text(value), *([f"{value:g}"] if is_finite_number(value) else [])}
            return float(not representations.isdisjoint(self.correct_values))
        if isinstance(value, str):
            value = _SCORE_BY_LETTER.get(value, _SCORE_BY_WORD.get(value.lower(), value))
        try:
            return float(value) if math.isfinite(float(value)) else None
        except (ValueError, TypeError):
            cause = f"sample {quote_value(str(sample_id))} has {self.scorer} = {truncate_text(repr(value), 60)}"
            remedy = self.format_correct_value_remedy()
            remedy += " Or select another score with --scorer, or other tasks with --task."
            raise_log_error(
                self.path, f"{cause}, which is neither a number nor a known score value", remedy, code="invalid_score"
            )

    def read_epoch_scores(self) -> dict[str, list[float]]:
        """Return the scores of each sample ID that has any."""
        scores = defaultdict(list)
        for sample in self.log["samples"]:
            if (score := self.parse_score(sample["id"], self.get_score(sample))) is not None:
                scores[str(sample["id"])].append(score)
        return dict(scores)

    def has_edited_scores(self) -> bool:
        """Return whether any score has an edit history."""
        return any(self.get_score(sample).get("history") for sample in self.log["samples"])

    def has_early_stopping(self) -> bool:
        """Return whether the run used early stopping, which skips samples or epochs."""
        return bool((self.log.get("results") or {}).get("early_stopping"))

    def _get_declared_reducers(self) -> list[str]:
        return self.log["eval"].get("config", {}).get("epochs_reducer") or ["mean"]

    def get_reducer(self, record: Json) -> str:
        """Return the reducer that `record` names, or else the first that the task declares."""
        return str(record.get("reducer") or self._get_declared_reducers()[0])

    def _get_reductions(self) -> dict[str, list[Json]]:
        records = (record for record in self.log.get("reductions") or () if record["scorer"] == self.scorer)
        return {self.get_reducer(record): record["samples"] for record in records}

    def select_reducer(self, epoch_count: int, select: SelectName) -> str:
        """Return the name of the reducer to use, calling `select` if `epoch_count` is above 1."""
        reducers = list(self._get_reductions()) or self._get_declared_reducers()
        if epoch_count > 1:
            return select("reducer", reducers)
        return reducers[0] if len(self._get_reductions()) == 1 else "mean"

    def reduce_epochs(
        self, reducer: str, epoch_scores: dict[str, list[float]], use_logged_mean: bool
    ) -> dict[str, float]:
        """Return each sample's score: the logged result of `reducer`, or else the mean of its `epoch_scores`.

        A logged mean is used only if `use_logged_mean` is set. An unfinished log has no reductions, so any other
        reducer raises `EvalsiteError`.
        """
        scores = {sample_id: statistics.fmean(values) for sample_id, values in epoch_scores.items()}
        reductions = self._get_reductions()
        if reducer != "mean" and reducer not in reductions:
            remedy = "Finish the run, or select one epoch with --epoch."
            raise_log_error(
                self.path, f"contains no results for the epoch reducer {reducer}", remedy, code="missing_reduction"
            )
        if reducer != "mean" or (use_logged_mean and not self.correct_values and not self.has_edited_scores()):
            # A reducer can turn text into numbers, to which `correct_values` no longer applies.
            plain_reader = replace(self, correct_values=())
            has_text_values = any(
                isinstance(self.get_value(self.get_score(sample)), str) for sample in self.log["samples"]
            )
            for record in reductions.get(reducer, ()):
                sample_id = str(record["sample_id"])
                is_converted = has_text_values and not isinstance(self.get_value(record), str)
                if (score := (plain_reader if is_converted else self).parse_score(sample_id, record)) is None:
                    scores.pop(sample_id, None)
                elif sample_id in scores:
                    scores[sample_id] = score
        return scores
