"""Benchmark features against what a user would otherwise run, as ratios of two measurements from the same run.

Each benchmark yields (description, measured value, reference value, maximum ratio).
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import compute_median, measure_command, print_header, print_row
from PIL import Image
from shapes import SHAPES, generate_tables, save_tables
from sklearn.metrics import classification_report
from workloads import EVALSITE_COMMAND

from evalsite import evaluate

PARSE_JSON_SCRIPT = """
import json, pathlib, sys
for path in (path for directory in sys.argv[1:] for path in pathlib.Path(directory).iterdir()):
    [json.loads(line) for line in path.open("rb")]
"""
PILLOW_SCRIPT = """
import pathlib, sys
from PIL import Image, ImageOps
for path in pathlib.Path(sys.argv[1]).glob("*.jpg"):
    image = ImageOps.exif_transpose(Image.open(path))
    image.thumbnail((512, 512), Image.Resampling.BILINEAR)
    image.save(pathlib.Path(sys.argv[2], path.name), quality=80)
"""


def measure_evalsite(directory, *arguments, run_count=3):
    """Run evalsite `run_count` times with `arguments`, writing under `directory`. Return the median `Measurement`."""
    measurements = []
    for _ in range(run_count):
        shutil.rmtree(directory / "out", ignore_errors=True)
        measurements.append(measure_command([*EVALSITE_COMMAND, *arguments, "--out", directory / "out"]))
    return compute_median(measurements)


def measure_median_seconds(function):
    """Return the median wall time of three calls of `function`."""

    def measure_once():
        start_time = time.perf_counter()
        function()
        return time.perf_counter() - start_time

    return statistics.median(measure_once() for _ in range(3))


def benchmark_python_api(rng, _):
    """Compare `evaluate` with scikit-learn's `classification_report`, on integer and string labels."""
    y_true = rng.integers(10, size=1_000_000)
    y_pred = np.where(rng.random(len(y_true)) < 0.8, y_true, rng.integers(10, size=len(y_true)))
    for kind, label_names in (
        ("integers", np.arange(10)),
        ("strings", np.array([f"label_{index}" for index in range(10)])),
    ):
        pair = label_names[y_true], label_names[y_pred]
        measured = measure_median_seconds(lambda pair=pair: evaluate(*pair).summary)
        reference = measure_median_seconds(lambda pair=pair: classification_report(*pair))
        description = f"`evaluate(y_true, y_pred).summary` / `classification_report`, 1,000,000 {kind}"
        yield description, measured, reference, 0.5


def benchmark_many_systems(rng, directory):
    """Compare `render` of 50 systems with `render` of two."""
    measurements = [
        measure_evalsite(
            directory, "render", *save_tables(rng, directory, generate_tables(rng, 2000, 20, system_count=system_count))
        )
        for system_count in (50, 2)
    ]
    yield "render of 50 systems / of two, 2,000 items", *(measurement.seconds for measurement in measurements), 3


def benchmark_shapes(rng, directory):
    """Compare `build` of other input shapes with `build` of plain CSV, scaled to the same input size."""

    def measure_build(name):
        arguments = SHAPES[name][0](rng, directory, 1_000_000)
        input_bytes = sum(argument.stat().st_size for argument in arguments if isinstance(argument, Path))
        return measure_evalsite(directory, "build", *arguments).seconds, input_bytes

    plain_seconds, plain_bytes = measure_build("CSV")
    for name in ("a long table", "ten probabilities for each item", "scores", "tags", "bins"):
        measured, input_bytes = measure_build(name)
        yield (
            f"build with {name} / plain, for the same bytes, 1,000,000 items",
            measured,
            plain_seconds * input_bytes / plain_bytes,
            2,
        )


def benchmark_wide_probabilities(rng, directory):
    """Compare the peak memory of `build` with the file size of its probability matrix."""
    np.save(directory / "labels.npy", rng.integers(1000, size=50_000))
    np.save(directory / "p.npy", rng.dirichlet([0.05] * 1000, 50_000))
    measurement = measure_evalsite(
        directory, "build", directory / "labels.npy", directory / "p.npy", "--join", "position", run_count=1
    )
    yield (
        "MiB for 50,000 × 1,000 probabilities / their size",
        measurement.mebibytes,
        (directory / "p.npy").stat().st_size / 2**20,
        2,
    )


def benchmark_images(rng, directory):
    """Compare `build --image` with a Pillow loop that writes the thumbnails."""
    for index in range(10_000):
        if index < 20:  # a smooth pattern plus noise, to match the file size of a photograph
            pattern = Image.fromarray(rng.integers(256, size=(20, 20, 3), dtype=np.uint8)).resize((1152, 864))
            Image.fromarray(np.asarray(pattern) // 8 * 7 + rng.integers(16, size=(864, 1152, 1), dtype=np.uint8)).save(
                directory / f"{index}.jpg"
            )
        else:
            shutil.copy(directory / f"{index % 20}.jpg", directory / f"{index}.jpg")
    table = pd.DataFrame(
        {"expected_label": "a", "predicted_label": "a", "photo": [f"{index}.jpg" for index in range(10_000)]}
    )
    table.to_csv(directory / "t.csv", index=False)
    (directory / "copies").mkdir()
    reference = measure_command([sys.executable, "-c", PILLOW_SCRIPT, directory, directory / "copies"]).seconds
    yield (
        "build with 10,000 JPEGs / a Pillow loop",
        measure_evalsite(directory, "build", directory / "t.csv", "--image", "photo", run_count=1).seconds,
        reference,
        0.6,
    )


def write_lm_eval_run(directory, seed):
    """Write lm-eval logs of the size of five-shot MMLU (57 tasks) to `directory`, and return `directory`."""
    rng = np.random.default_rng(seed)
    directory.mkdir()
    for task in range(57):
        with (directory / f"samples_task{task}_2026-01-01T00-00-00.0.jsonl").open("w") as log:
            for index in range(246):
                doc = {
                    "question": f"What follows {index} in task {task}? " * 8,
                    "choices": [f"choice {choice} " * 4 for choice in range(4)],
                }
                prompt = "An example and its answer. " * 70 + f"\n\n{doc['question']}\nAnswer:"
                scores = -rng.random(4)
                sample = {
                    "doc_id": index,
                    "doc": doc,
                    "target": str(index % 4),
                    "doc_hash": f"{task:032}{index:032}",
                    "filter": "none",
                }
                sample["arguments"] = {
                    f"gen_args_{choice}": {"arg_0": prompt, "arg_1": f" {'ABCD'[choice]}"} for choice in range(4)
                }
                sample["filtered_resps"] = [[str(score), "False"] for score in scores]
                sample["resps"] = [[response] for response in sample["filtered_resps"]]
                print(json.dumps(sample | {"metrics": ["acc"], "acc": float(scores.argmax() == index % 4)}), file=log)
    return directory


def benchmark_import(_, directory):
    """Compare `import lm-eval` with only parsing the JSON of the logs."""
    run_directories = [write_lm_eval_run(directory / name, seed) for seed, name in enumerate(("old", "new"))]
    reference = compute_median(
        [measure_command([sys.executable, "-c", PARSE_JSON_SCRIPT, *run_directories]) for _ in range(3)]
    ).seconds
    yield (
        "import of two runs of 57 tasks / parsing their JSON",
        measure_evalsite(directory, "import", "lm-eval", *run_directories).seconds,
        reference,
        5,
    )


BENCHMARKS = {
    "in_python": benchmark_python_api,
    "many_systems": benchmark_many_systems,
    "shapes": benchmark_shapes,
    "wide_probabilities": benchmark_wide_probabilities,
    "images": benchmark_images,
    "importing": benchmark_import,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    print_header("Ratio", "Of", "Measured", "Goal")
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as temporary_directory:
            for description, measured, reference, goal in BENCHMARKS[name](
                np.random.default_rng(11), Path(temporary_directory)
            ):
                print_row(description, f"{measured:,.2f} / {reference:,.2f}", f"{measured / reference:.2f}", goal)


if __name__ == "__main__":
    main()
