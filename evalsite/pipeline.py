"""The steps from a plan to its aligned and scored items."""

import logging
from dataclasses import dataclass
from pathlib import Path

from evalsite.alignment.aligned_sources import align_sources
from evalsite.alignment.images import Images, collect_images
from evalsite.dataset.aligned_items import AlignedItems
from evalsite.loaders.input_files import read_files
from evalsite.loaders.sources import load_sources
from evalsite.plan.document import Document, Fingerprint
from evalsite.plan.loading import Inputs
from evalsite.plan.model import Plan
from evalsite.scoring.item_table import build_aligned_items
from evalsite.scoring.recoding import recode_labels
from evalsite.scoring.scorers import score_systems
from evalsite.subgroups.discovery import discover_subgroups
from evalsite.validation.notes import describe_inputs
from evalsite.validation.stages import validate_answers, validate_items, validate_scores, validate_sources

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """The scored items, with what a site must record of their inputs."""

    items: AlignedItems
    declared_plan: Plan  # gives the same evaluation from a plan file
    fingerprints: tuple[Fingerprint, ...]
    document: Document | None
    images: Images | None
    notes: tuple[str, ...]  # for the user who runs it; never published

    @property
    def paths(self) -> list[Path]:
        """The path of each input."""
        return [fingerprint.path for fingerprint in self.fingerprints]


def run_evaluation(inputs: Inputs) -> Evaluation:
    """Run each step on `inputs`. Raise `EvalsiteError` with the problems of the first step that has any."""
    logger.info("Reading the inputs")
    sources = load_sources(inputs, read_files(inputs))
    option_notes = validate_sources(inputs, sources)

    logger.info("Joining by ID")
    aligned = recode_labels(align_sources(sources))
    validate_answers(aligned)

    scores = score_systems(aligned)
    validate_scores(aligned, scores)

    plan = aligned.plan
    images = (
        collect_images(aligned.items, plan.images, (inputs.base_directory / plan.items).parent) if plan.images else None
    )
    items = build_aligned_items(aligned, scores, images, inputs.flag_checks)
    validate_items(items)

    logger.info("Searching for subgroups")
    items = discover_subgroups(items)

    return Evaluation(
        items=items,
        declared_plan=sources.declared_plan.model_copy(update={"expected_from": plan.expected_from}),
        fingerprints=sources.fingerprints + inputs.fingerprints,
        document=inputs.document,
        images=images,
        notes=(*inputs.notes, *option_notes, *describe_inputs(items, sources)),
    )
