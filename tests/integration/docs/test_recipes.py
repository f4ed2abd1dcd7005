"""Each command in docs/recipes.md runs verbatim on 4 items, of which the last system predicts 3 correctly."""

import json
import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, write_file
from lm_eval_logs import write_task_log
from PIL import Image

RECIPES = dict(re.findall(r"^\| (.*) \| `(evalsite .*)` \|$", (ROOT / "docs/recipes.md").read_text(), re.MULTILINE))


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    input_directory = tmp_path_factory.mktemp("recipes")
    ids, old, new = pd.DataFrame({"item_id": list("abcd")}), ["cat"] * 4, ["cat", "dog", "cat", "cat"]
    items = ids.assign(expected_label=["cat", "dog"] * 2, tags='["x", "y"]', length=range(4), text="t", photo="a.png")
    cat_probabilities = np.array([0.9, 0.2, 0.8, 0.6])
    tables = {
        "items": items,
        "old_results": items.assign(predicted_label=old),
        "new_results": items.assign(predicted_label=new),
        "wide": items.assign(old=old, new=new),
        "long": pd.concat(
            [items.assign(model="old", predicted_label=old), items.assign(model="new", predicted_label=new)]
        ),
        "probabilities": ids.assign(p_cat=cat_probabilities, p_dog=1 - cat_probabilities),
        "codes": ids.assign(predicted_label=["LABEL_0", "LABEL_1", "LABEL_0", "LABEL_0"]),
        "judged": ids.assign(score=[1, 0.5, 0.8, 0.1]),
        "week1": pd.DataFrame({"item_id": list("abcdz"), "predicted_label": "cat"}),
    }
    tables |= {name: ids.assign(predicted_label=old) for name in ("old", "week2")}
    tables |= {name: ids.assign(predicted_label=new) for name in ("new", "week3")}
    for name, table in tables.items():
        table.to_csv(input_directory / f"{name}.csv", index=False)
    np.save(input_directory / "labels.npy", [0, 1, 0, 1])
    np.save(input_directory / "probabilities.npy", np.column_stack([cat_probabilities, 1 - cat_probabilities]))
    responses = (
        {"item_id": item_id, "choices": [{"text": text.title()}]} for item_id, text in zip("abcd", new, strict=True)
    )
    write_file(input_directory / "responses.jsonl", "\n".join(map(json.dumps, responses)))
    Image.new("L", (4, 4)).save(input_directory / "a.png")
    for model, scores in (("old", [1, 0]), ("new", [1, 1])):
        write_task_log(input_directory / model, "sums", scores)
        write_task_log(input_directory / model, "words", [1, 0])
    return input_directory


@pytest.mark.parametrize("recipe", RECIPES)
def test_recipe_prints_expected_result(input_directory, recipe):
    process = subprocess.run(RECIPES[recipe], shell=True, cwd=input_directory, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert re.search(r"3 of 4 correct|Every check .*passed", process.stdout), process.stdout
