"""Running an import of harness logs, and reading its result."""

import json
from dataclasses import dataclass

from helpers import read_json, run_evalsite


@dataclass
class ImportResult:
    stdout: str
    plan: dict
    scores: dict  # by system name, in the order of the items
    all_output: str  # stdout, stderr, and the name and content of each file

    def get_incomplete_tasks(self):
        return [system.get("incomplete_tasks", []) for system in self.plan["systems"]]


def run_import(output_directory, *arguments):
    """Import without building a site."""
    process = run_evalsite("import", *arguments, "--out", output_directory)
    plan = read_json(output_directory / "plans/evaluation_config.json")
    scores = {}
    for system in plan["systems"]:
        lines = (output_directory / "plans" / system["predictions"]).read_text().splitlines()
        records = sorted(map(json.loads, lines), key=lambda record: record["item_id"])
        scores[system["name"]] = [record["correct"] for record in records]
    contents = [path.name + path.read_text() for path in output_directory.glob("*/*")]
    return ImportResult(process.stdout, plan, scores, "".join([process.stdout, process.stderr, *contents]))


def import_and_build(directory, *arguments):
    run_evalsite("import", *arguments, "--out", directory)
    run_evalsite("build", "--plan", directory / "plans/evaluation_config.json", "--out", directory / "site")
    summary = read_json(directory / "site/artifacts/summary.json")
    return summary["item_count"], [(s["correct_count"], s["answered_count"]) for s in summary["systems"].values()]


def get_import_error(directory, *arguments):
    stderr = run_evalsite("import", *arguments, "--out", directory / "out", status=2).stderr
    assert not (directory / "out").exists()
    return stderr


def read_mean_scores(directory):
    return [system["mean_score"] for system in read_json(directory / "site/artifacts/summary.json")["systems"].values()]
