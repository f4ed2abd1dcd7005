"""Writing every file of a site except its pages."""

import hashlib
import json
import logging
import platform
from collections.abc import Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet

from evalsite import __version__
from evalsite.alignment.images import Images
from evalsite.artifacts.manifest import GIT_ATTRIBUTES_FILE, Manifest
from evalsite.artifacts.tables import CLAIMS_JSON, ITEMS_PARQUET, ByteChunks, generate_artifacts
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import CategoricalColumn
from evalsite.explorer.export import ExplorerExporter
from evalsite.pipeline import Evaluation
from evalsite.plan.model import FORMAT_VERSION
from evalsite.plotting.worker import PlotWorker
from evalsite.report.compose import Report, compose_report
from evalsite.site.install import install_site
from evalsite.utils.filesystem import wrap_write_errors

logger = logging.getLogger(__name__)
_RECORDED_PACKAGES = ("deflate", "jinja2", "matplotlib", "numpy", "pandas", "pyarrow", "seaborn")


def build_site(evaluation: Evaluation, site_directory: Path, plot_worker: PlotWorker) -> None:
    """Build the site of `evaluation` without its pages, and install it in `site_directory`."""
    with wrap_write_errors(site_directory), TemporaryDirectory(prefix="evalsite-") as temporary_directory:
        stage_site(
            evaluation, compose_report(evaluation), Path(temporary_directory), plot_worker, report_path="report.md"
        )
        install_site(Path(temporary_directory), site_directory, evaluation.paths)


def stage_site(
    evaluation: Evaluation,
    report: Report,
    staging_directory: Path,
    plot_worker: PlotWorker,
    report_path: str = "index.html",
) -> dict[str, str]:
    """Write the files of `evaluation` and `report`, and their manifest, to the empty `staging_directory`.

    The explorer links back to `report_path`. Return the SVG of each figure by name, and the data URI of each image
    in the report by path.
    """
    items, manifest, images = evaluation.items, _create_manifest(evaluation), evaluation.images
    thumbnails = _stage_images(images, report, staging_directory, manifest) if images else {}
    logger.info("Writing the tables, figures and evidence")
    with ThreadPoolExecutor(1) as plot_executor, ThreadPoolExecutor(2) as write_executor:
        figures_future = plot_executor.submit(plot_worker.render_charts, report.charts)
        write_files = partial(_write_files, write_executor, staging_directory)
        explorer = ExplorerExporter(items.all_items)
        manifest.outputs |= write_files(
            {
                **generate_artifacts(items),
                ITEMS_PARQUET: _encode_parquet(items.all_items),
                CLAIMS_JSON: _encode_claims(report),
                "report.md": _encode_markdown(report),
                **explorer.generate_data_files(),
            }
        )
        manifest.outputs |= write_files(explorer.generate_page_files(report_path, manifest.outputs.values()))
        # Git could otherwise convert line endings, which would change the hashes.
        manifest.outputs |= write_files({GIT_ATTRIBUTES_FILE: [b"* -text\n"]})
        figures = figures_future.result()
        manifest.outputs |= write_files({f"figures/{name}.svg": _encode_figure(svg) for name, svg in figures.items()})
    manifest.write(staging_directory)
    return figures | thumbnails


def add_pages(staging_directory: Path, pages: Mapping[str, bytes], versions: Mapping[str, str]) -> None:
    """Write `pages` by path to `staging_directory`, and add them and their tools' `versions` to its manifest."""
    manifest = Manifest.read(staging_directory)
    manifest.outputs |= {path: _write_and_hash(staging_directory / path, [page]) for path, page in pages.items()}
    manifest.versions |= versions
    manifest.write(staging_directory)


def _create_manifest(evaluation: Evaluation) -> Manifest:
    """Return the manifest of `evaluation`, with empty `outputs`."""
    inputs = {file.role: {"file": file.name, "sha256": file.sha256} for file in evaluation.fingerprints}
    plan_data = evaluation.items.plan.model_dump(mode="json")
    # Only file names are recorded: directories can contain a user name, and differ between checkouts.
    plan_data["items"] = inputs["items"]["file"]
    for system in plan_data["systems"]:
        system["predictions"] = inputs.get(f"predictions:{system['name']}", {}).get("file")
    if isinstance(plan_data["encoding"], dict):
        plan_data["encoding"] = {Path(path).name: encoding for path, encoding in plan_data["encoding"].items()}
    versions = {"evalsite": __version__, "python": platform.python_version()}
    versions |= {package: metadata.version(package) for package in _RECORDED_PACKAGES}
    return Manifest(
        format_version=FORMAT_VERSION,
        signature=evaluation.items.signature,
        plan=plan_data,
        columns=list(evaluation.items.schema),
        left_out=evaluation.items.left_out,
        subgroups={
            name: [{key: list(values) for key, values in selection.terms} for selection in selections]
            for name, selections in evaluation.items.subgroups.items()
        },
        versions=versions,
        inputs=inputs,
        outputs={},
    )


def _stage_images(images: Images, report: Report, staging_directory: Path, manifest: Manifest) -> dict[str, str]:
    """Write copies of `images`, add them to `manifest`, and return the thumbnails that `report` shows, by path."""
    from evalsite.site.images import create_thumbnail_uri, write_images  # loads Pillow

    hash_by_path, originals_hash = write_images(images, staging_directory)
    manifest.outputs |= hash_by_path
    manifest.inputs["images"] = {"file": images.column, "sha256": originals_hash}
    manifest.versions["pillow"] = metadata.version("pillow")
    return {path: create_thumbnail_uri(staging_directory / path) for path in report.thumbnail_paths}


def _write_files(executor: Executor, directory: Path, files: Mapping[str, ByteChunks]) -> dict[str, str]:
    """Write `files` under `directory` concurrently, and return the SHA-256 of each by path."""
    hashes = executor.map(_write_and_hash, (directory / path for path in files), files.values())
    return dict(zip(files, hashes, strict=True))


def _write_and_hash(path: Path, chunks: ByteChunks) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with path.open("wb") as file:
        for chunk in chunks:
            digest.update(chunk)
            file.write(chunk)
    return digest.hexdigest()


def _encode_parquet(items: AlignedItems) -> ByteChunks:
    sink = pa.BufferOutputStream()
    categorical_names = [name for name, column in items.columns.items() if isinstance(column, CategoricalColumn)]
    # Without the Arrow schema, a dictionary-encoded column is read back as plain strings.
    pyarrow.parquet.write_table(
        pa.table(items.arrays), sink, use_dictionary=categorical_names, store_schema=False, write_statistics=False
    )
    yield memoryview(sink.getvalue())


def _encode_claims(report: Report) -> ByteChunks:
    """Yield a JSON array with one claim on each line, for grep and diff."""
    claim_by_id = {claim.id: claim for claim in report.claims.values()}
    lines = (json.dumps(claim.to_json(), ensure_ascii=False) for claim in claim_by_id.values())
    yield ("[\n" + ",\n".join(lines) + "\n]\n").encode()


def _encode_markdown(report: Report) -> ByteChunks:
    # Jinja is imported only now, while the charts are being drawn.
    from evalsite.report.renderers.formats import render_markdown_report

    yield render_markdown_report(report).encode()


def _encode_figure(svg: str) -> ByteChunks:
    """Yield `svg` with its links made relative to figures/."""
    yield svg.replace('<a href="', '<a href="../').encode()
