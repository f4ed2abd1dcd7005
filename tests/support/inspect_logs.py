"""Logs as Inspect writes them."""

import json

from evalsite.importers.inspect_ai.logs import zipfile


def make_inspect_sample(id, value, epoch=1, **more):
    scores = None if value is None else {"match": {"value": value, "answer": "x"}}
    return {
        "id": id,
        "epoch": epoch,
        "input": [{"role": "user", "content": f"Q{id}"}],
        "target": "x",
        "scores": scores,
        **more,
    }


def write_inspect_log(path, samples, ids=None, status="success", reductions=None, results=None, plan=None, **about):
    header = {
        "eval": {"task": "quiz", "model": "maker/model", "dataset": {"sample_ids": ids}, **about},
        "status": status,
        "results": results,
        "plan": plan,
    }
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("header.json", json.dumps(header))
        archive.writestr("reductions.json", json.dumps(reductions))
        for sample in samples:
            archive.writestr(f"samples/{sample['id']}_epoch_{sample['epoch']}.json", json.dumps(sample))
    return path
