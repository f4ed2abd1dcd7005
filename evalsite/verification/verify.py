"""`evalsite verify`: check the hashes of a site, then recompute its results from its aligned items alone."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from evalsite.artifacts.manifest import GIT_ATTRIBUTES_FILE, MANIFEST_FILE, Manifest, hash_file
from evalsite.artifacts.tables import CLAIMS_JSON, ITEMS_PARQUET, PAIRWISE_CSV, generate_artifacts
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.dataset.columns import ABSENT, EXPECTED_COLUMN, MISSING
from evalsite.dataset.selection import EVIDENCE_PAGE
from evalsite.errors import EvalsiteError, Problem, truncate_problems
from evalsite.measures.claims import Claim, Claims
from evalsite.plan.loading import validate_plan
from evalsite.scoring.agreement import compute_agreement_columns
from evalsite.scoring.statuses import get_label_statuses, get_paired_outcomes, get_score_statuses, mark_absent
from evalsite.site.directory import list_files, summarize_unmanaged_paths
from evalsite.subgroups.publishing import compute_membership_column
from evalsite.utils.formatting import quote_value
from evalsite.verification.markup import ParsedPage, is_verified_page
from evalsite.verification.migrations import to_format_2_claim
from evalsite.verification.pages import PageVerifier
from evalsite.verification.recount import find_differences, has_content, is_same_claim
from evalsite.verification.stored_items import read_stored_items

# What reading a corrupt artifact can raise.
_CORRUPTION_ERRORS = (pa.ArrowException, OSError, ValueError, LookupError, TypeError, AttributeError, AssertionError)
_MAX_DIFFERENCE_COUNT = 3  # reported for each artifact
# The artifacts of any plan. An author's own file in artifacts/ may have any other name.
_ARTIFACT_PATH = re.compile(
    r"artifacts/(aligned_items\.parquet|(claims|summary)\.json|(aligned_items|(slice|per_label)_results"
    r"|paired_comparison|(paired|pairwise)_counts|[^/]+_confusion)\.csv)"
)


@dataclass(frozen=True)
class VerificationResult:
    """The result of verifying a site, which passes if there are no problems."""

    problems: list[Problem]
    file_count: int = 0
    claim_count: int = 0
    signature: str = ""
    unmanaged_paths: Sequence[str] = ()  # the paths that the manifest does not list


def verify_site(site_directory: Path) -> VerificationResult:
    """Verify the site in `site_directory`, and return the result. Raise `EvalsiteError` if it is not a site."""
    try:
        manifest = Manifest.read(site_directory)
        plan = validate_plan(manifest.plan, MANIFEST_FILE)
    except EvalsiteError as error:
        if (site_directory / "artifacts").is_dir():
            return VerificationResult(list(error.problems))
        raise
    existing_paths = set(list_files(site_directory))
    if GIT_ATTRIBUTES_FILE not in existing_paths:  # some hosts drop hidden files
        manifest.outputs.pop(GIT_ATTRIBUTES_FILE, None)
    problems = list(_verify_hashes(site_directory, existing_paths, manifest))
    claims: dict[str, Claim] = {}
    try:
        items = read_stored_items(site_directory, plan, manifest).get_common_items()
        problems += _verify_derived_columns(items.all_items)
        problems += _verify_artifacts(site_directory, items, manifest)
    except _CORRUPTION_ERRORS:
        cause = "cannot be read as the aligned items, so no result was recomputed"
        return VerificationResult([*problems, Problem(cause, file=ITEMS_PARQUET, code="corrupt_artifact")])
    if items.signature.rpartition("|")[0] != manifest.signature.rpartition("|")[0]:
        cause = "the signature differs from the one recomputed from the aligned items and the plan"
        problems.append(Problem(cause, file=MANIFEST_FILE, code="signature_mismatch"))
    try:
        claims, claim_problems = _verify_claims(site_directory, items, manifest.format_version)
        problems += claim_problems
    except _CORRUPTION_ERRORS:
        problems.append(Problem("cannot be read as a list of claims", file=CLAIMS_JSON, code="corrupt_artifact"))
    verifier = PageVerifier(items.all_items, claims, manifest.format_version)
    problems += _verify_pages(site_directory, existing_paths, manifest, verifier)
    unmanaged_paths = summarize_unmanaged_paths(site_directory)
    return VerificationResult(
        list(dict.fromkeys(problems)), len(manifest.outputs), len(claims), manifest.signature, unmanaged_paths
    )


def load_page_verifier(site_directory: Path) -> PageVerifier:
    """Return the verifier of the pages in `site_directory`, whose artifacts are assumed to be intact."""
    manifest = Manifest.read(site_directory)
    items = read_stored_items(site_directory, validate_plan(manifest.plan, MANIFEST_FILE), manifest).get_common_items()
    claims, _ = _verify_claims(site_directory, items, manifest.format_version)
    return PageVerifier(items.all_items, claims, manifest.format_version)


def is_artifact_path(path: str) -> bool:
    """Return whether evalsite writes an artifact to `path` for some plan."""
    return bool(_ARTIFACT_PATH.fullmatch(path))


def _verify_hashes(site_directory: Path, existing_paths: Collection[str], manifest: Manifest) -> Iterator[Problem]:
    for path, sha256 in manifest.outputs.items():
        if path not in existing_paths:
            yield Problem("is missing", file=path, code="missing_output")
        elif not (site_directory / path).is_file() or hash_file(site_directory / path) != sha256:
            yield Problem("differs from its hash in the manifest", file=path, code="hash_mismatch")


def _verify_derived_columns(items: AlignedItems) -> Iterator[Problem]:
    """Recompute the outcome, status, agreement and subgroup columns, and yield the first mismatch in each."""
    plan, expected_columns = items.plan, {}
    for pair in plan.pairs:
        statuses = (items.get_categorical_column(system.get_column_name("status")) for system in pair.systems)
        expected_columns[pair.outcome_column] = get_paired_outcomes(*statuses)
    for system in plan.systems if items.labels else ():
        predictions = items.get_categorical_column(system.get_column_name("label"))
        expected_columns[system.get_column_name("status")] = get_label_statuses(
            items.get_categorical_column(EXPECTED_COLUMN), predictions
        )
    for system in plan.systems:
        if name := items.get_column_name("score", system):
            expected_columns[system.get_column_name("status")] = get_score_statuses(items.arrays[name], plan.threshold)
    for system in plan.systems if items.get_column_name("common") else ():
        if (name := system.get_column_name("status")) in expected_columns:
            is_absent = expected_columns[name].get_membership_mask([MISSING]) & items.get_categorical_column(
                name
            ).get_membership_mask([ABSENT])
            expected_columns[name] = mark_absent(expected_columns[name], is_absent)
    expected_columns |= {
        str(items.get_column_name(role)): column for role, column in compute_agreement_columns(items).items()
    }
    for system in plan.systems:
        if name := items.get_column_name("in_subgroup", system):
            expected_columns[name] = compute_membership_column(items, system)
    for name, column in expected_columns.items():
        for row_index in np.flatnonzero(column.codes != items.get_categorical_column(name).codes)[:1]:
            cause = f"{quote_value(name)} differs from the value recomputed from the other columns"
            yield Problem(cause, "", ITEMS_PARQUET, int(row_index) + 1, "row", code="inconsistent_row")


def _verify_artifacts(site_directory: Path, items: AlignedItems, manifest: Manifest) -> Iterator[Problem]:
    expected_artifacts = generate_artifacts(items)
    expected_paths = (*expected_artifacts, ITEMS_PARQUET, CLAIMS_JSON)
    for path in (*expected_paths, EVIDENCE_PAGE):
        if path not in manifest.outputs and (manifest.format_version, path) != (1, PAIRWISE_CSV):
            yield _report_unlisted_output(path)
    for path in manifest.outputs:
        if is_artifact_path(path) and path not in expected_paths:
            yield Problem("is not an artifact that the plan produces", file=path, code="unexpected_artifact")
    for path, chunks in expected_artifacts.items():
        if (site_directory / path).is_file() and not has_content(site_directory / path, chunks):
            differences = find_differences(site_directory / path, generate_artifacts(items)[path])  # chunks is consumed
            for difference in islice(differences, _MAX_DIFFERENCE_COUNT):
                cause = f"differs from the values recomputed from the aligned items: {difference}"
                yield Problem(cause, file=path, code="artifact_mismatch")


def _verify_claims(
    site_directory: Path, items: AlignedItems, format_version: int
) -> tuple[dict[str, Claim], list[Problem]]:
    """Recompute each stored claim from its ID. Return the claims by ID, and the problems.

    A claim that matches keeps its stored text, which is what the site's pages show.
    """
    claims, claim_by_id, problems = Claims(items), {}, []
    for stored in json.loads((site_directory / CLAIMS_JSON).read_bytes()):
        quoted_id, claim = quote_value(stored["id"]), claims.find_by_id(stored["id"])
        if claim and format_version < 3:
            claim = to_format_2_claim(claim)
        if claim is None:
            cause = f"the claim {quoted_id} cannot be verified, since no result has that ID"
            problems.append(Problem(cause, file=CLAIMS_JSON, code="unknown_claim"))
        elif is_same_claim(stored, claim):
            claim_by_id[stored["id"]] = replace(claim, text=stored["text"])
        else:
            claim_by_id[stored["id"]] = claim
            cause = f"the claim {quoted_id} differs from its recomputed value {claim.text}"
            problems.append(Problem(cause, file=CLAIMS_JSON, code="claim_mismatch"))
    if "item_count" not in claim_by_id:
        problems.append(Problem('lacks the required claim "item_count"', file=CLAIMS_JSON, code="missing_claim"))
    return claim_by_id, truncate_problems(problems, len(problems))


def _verify_pages(
    site_directory: Path, existing_paths: Collection[str], manifest: Manifest, verifier: PageVerifier
) -> Iterator[Problem]:
    """Verify every page and figure among `existing_paths`, whether or not `manifest` lists it."""
    if "quarto" in manifest.versions and "index.html" not in manifest.outputs:
        yield _report_unlisted_output("index.html")
    for path in sorted(existing_paths):
        if is_verified_page(path) and (site_directory / path).is_file():
            page = ParsedPage(path, (site_directory / path).read_text("utf-8", "replace"))
            if page.has_build_id and path not in manifest.outputs:
                yield _report_unlisted_output(path)
            problems = list(verifier.find_problems(page))
            yield from truncate_problems(problems, len(problems))


def _report_unlisted_output(path: str) -> Problem:
    return Problem("is not in the manifest", file=path, code="unlisted_output")
