"""From examples to a model of the textures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottle.core.image import Image
from mottle.core.progress import Progress, portion
from mottle.core.pyramid import Pyramid
from mottle.core.validation import as_image
from mottle.evidence.texture.design import Design
from mottle.evidence.texture.discovery import discover
from mottle.evidence.texture.examples import Examples
from mottle.evidence.texture.model import MAX_LEVELS, Model
from mottle.evidence.texture.plain import PlainModel, fit_field
from mottle.evidence.texture.rich import RichModel, rich_view
from mottle.evidence.texture.scene import Scene, Units
from mottle.evidence.texture.training import Trainer, cell_labels, enough_paint, widened
from mottle.gmrf import GMRF

_SIMULATED_SHAPE = {2: (192, 192), 3: (40, 40, 40)}


@dataclass(frozen=True)
class Options:
    """The checked keywords of a run. `levels` is None for the model's own choice."""

    method: str
    levels: int | None
    scale: int


def learn(
    images: Sequence[Image], examples: Examples, options: Options, rng: np.random.Generator, progress: Progress
) -> tuple[Model, list[Scene]]:
    """The model, and the images as it sees them."""
    progress("Learning the textures", 0)
    if options.method == "rich":
        return _learn_rich(images, examples, options, rng, progress)
    model = PlainModel.of(_fields(images, examples, options, rng, progress), images)
    return model, [Scene(image, model.view, own) for image, own in zip(images, examples.painted, strict=True)]


def _learn_rich(
    images: Sequence[Image], examples: Examples, options: Options, rng: np.random.Generator, progress: Progress
) -> tuple[RichModel, list[Scene]]:
    patches = [_as_patch(texture, rng) for texture in examples.textures]
    shape = np.min([image.shape for image in images], axis=0).tolist()
    pyramid = Pyramid.following(shape, images[0].spacing or [1.0] * len(shape), MAX_LEVELS)
    view = rich_view(Units.of([*images, *patches], principal=True), pyramid)
    design = Design.of(images, pyramid, options.scale.bit_length() - 1)
    scenes = [Scene(image, view, own) for image, own in zip(images, examples.painted, strict=True)]
    # A patch is one more image, painted all over.
    painted = [Scene(patch, view, np.full(patch.shape, k, np.uint8)) for k, patch in enumerate(patches, 1)]
    trainer = Trainer([*scenes, *painted], design, rng)
    if examples.source == "number":
        model = trainer.from_labels(*discover(trainer, len(examples.labels), portion(progress, 0.1, 0.8)))
    else:
        model = trainer.from_paint(len(examples.labels))
    progress("Learning the textures", 0.8)
    return trainer.refined(model, design.top if options.levels is None else options.levels), scenes


def _fields(
    images: Sequence[Image], examples: Examples, options: Options, rng: np.random.Generator, progress: Progress
) -> list[GMRF]:
    if examples.textures:
        return [
            own if isinstance(own, GMRF) else fit_field([own], [np.asarray(own.mask)], f"texture {number}")
            for number, own in enumerate(examples.textures, 1)
        ]
    if examples.source == "scribbles":
        pairs = zip(images, examples.painted, strict=True)
        painted = [np.zeros(image.shape, np.uint8) if own is None else own * image.mask for image, own in pairs]
        masks = [np.asarray(image.mask) for image in images]
        # A pixel counts only with all its neighbours, which a thin stroke lacks.
        for _ in range(2):
            painted = [widened(own, own, mask) for own, mask in zip(painted, masks, strict=True)]
        regions = enough_paint(painted, masks, len(examples.labels))
        names = {k: f"class {label}" for k, label in enumerate(examples.labels, 1)}
    else:
        # The paper's classes are given. Where they are not, the rich model finds their regions.
        model, scenes = _learn_rich(images, examples, options, rng, progress)
        cells = [cell_labels(scene, model, model.top) for scene in scenes]
        regions = [(s.moved(own, model.top, 0) + 1) * s.mask for s, own in zip(scenes, cells, strict=True)]
        names = {k: "a class" for k in range(1, model.classes + 1) if any(k in own for own in regions)}
    return [fit_field(images, [own == k for own in regions], name) for k, name in names.items()]


def _as_patch(texture: GMRF | Image, rng: np.random.Generator) -> Image:
    if isinstance(texture, Image):
        return texture
    sample = texture.sample(_SIMULATED_SHAPE[texture.ndim], rng)
    return as_image(sample, channel_axis=0 if np.ndim(texture.mean) else None)
