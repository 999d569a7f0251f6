"""A model whose head has learned from crops."""

from collections import Counter
from dataclasses import replace

from surefoot._utils.chunks import sampled_rows
from surefoot._utils.labels import match_label
from surefoot.classifier.camera_traps.examples import example_crops
from surefoot.classifier.camera_traps.sightings import burst_chances
from surefoot.classifier.camera_traps.viewer import Viewer
from surefoot.classifier.examples import check_count, shown_path
from surefoot.classifier.findings import Suspect
from surefoot.classifier.fitting import MAX_POOL, checked_encoder, fit_model
from surefoot.classifier.image_set import ImageSet
from surefoot.classifier.methods import PROMPT_TUNERS
from surefoot.classifier.names import merge_names
from surefoot.classifier.results import FitSummary
from surefoot.classifier.scoring import Scorer
from surefoot.classifier.settings import Settings
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.encoder import Encoder
from surefoot.encode.pictures import Picture, identify
from surefoot.encode.text import TextSide
from surefoot.errors import InputError
from surefoot.io.images.boxes import Boxes
from surefoot.io.images.examples import Examples
from surefoot.io.paths import Skipped
from surefoot.traps.cards import Cards

DEFAULT_BACKGROUND = "empty"


def fit_on_cards(
    settings: Settings,
    examples: Examples,
    named: tuple[str, ...],
    cards: Cards,
    boxes: Boxes | None,
) -> tuple[Scorer, FitSummary]:
    """Fit on the crops of the examples' bursts, with those of `cards` as the pool."""
    check_count(examples)
    given, asked = (*examples.classes, *named), settings.background or DEFAULT_BACKGROUND
    background = match_label(asked, given) or asked
    named = named if background in given else (*named, background)
    species = [name for name in merge_names(examples.classes, named) if name != background]
    settings = replace(settings, camera_trap=True, background=background, cascade=False, fast=False)

    files, keys = identify(examples.sources), cards.key_frames()
    keys = keys[sampled_rows(len(keys), MAX_POOL)]
    encoder = encoder_for(settings, [cards.crop(place) for place in keys] or files)
    viewer = Viewer(
        encoder, TextSide(Checkpoint.resolve(settings.model), settings.template), species
    )
    taught, shown = example_crops(examples, files, cards, boxes, viewer, background)
    crops = viewer.look(cards, keys)
    if background not in examples.labels:
        # A head that has seen no scenery would make it part of some species.
        crops = crops.take(burst_chances(cards, crops)[cards.bursts[crops.frames]] > 0.5)
    scorer, summary = fit_model(
        replace(settings, precision=encoder.runtime.precision),
        taught,
        named,
        shown,
        crops.images(cards),
    )

    # The record is of the user's files, from which a later fit makes its crops again.
    rows = list({file.digest: row for row, file in enumerate(files) if not file.failure}.values())
    record = {
        "path": [examples.paths[row] for row in rows],
        "label": [examples.labels[row] for row in rows],
        "group": [examples.groups[row] for row in rows],
        "confirmed": [examples.paths[row] not in examples.unconfirmed for row in rows],
        "digest": [files[row].digest.hex() for row in rows],
    }
    model = replace(scorer.model, origin=scorer.model.origin | {"examples": record})
    failures = sorted(cards.survey.failures.items())
    return replace(scorer, model=model), replace(
        summary,
        examples=dict.fromkeys(model.classes, 0) | Counter(examples.labels[row] for row in rows),
        encoded=summary.encoded + len(viewer.fresh),
        suspects=_wholly([s for s in summary.suspects if s.looks_like != background], taught),
        skipped_unlabelled=[Skipped(cards.listing.names[row], why) for row, why in failures],
        held_out_scores=None,
    )


def _wholly(suspects: list[Suspect], taught: Examples) -> list[Suspect]:
    """The examples whose crops are all taken for one other class. One poor crop is no sign."""
    crops = Counter(map(shown_path, taught.paths))
    votes = Counter((suspect.path, suspect.looks_like) for suspect in suspects)
    agreed = (s for s in suspects if votes[s.path, s.looks_like] >= crops[s.path])
    return list({suspect.path: suspect for suspect in agreed}.values())


def encoder_for(settings: Settings, pictures: list[Picture]) -> Encoder:
    """The encoders of a fit, in a precision that suits these crops."""
    if settings.method in PROMPT_TUNERS or settings.ssl == "simclr":
        raise InputError("Prompt tuners and SimCLR train on whole files, not with --camera-trap.")
    crops = ImageSet([picture.name for picture in pictures], pictures)
    return checked_encoder(settings, ImageSet([], []), crops, len(crops))
