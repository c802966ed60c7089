"""From examples to a model of the textures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mottle.core.image import Image
from mottle.core.progress import Progress, portion
from mottle.core.pyramid import Pyramid
from mottle.core.units import Units
from mottle.core.validation import as_image
from mottle.evidence.texture.descent import descend
from mottle.evidence.texture.design import Design
from mottle.evidence.texture.discovery import discover
from mottle.evidence.texture.energy import MAX_LEVELS
from mottle.evidence.texture.evidence import TextureEvidence, TextureHeader
from mottle.evidence.texture.examples import Examples
from mottle.evidence.texture.plain import Fields, fit_field
from mottle.evidence.texture.rich import RichModel, rich_view
from mottle.evidence.texture.stack import Stack
from mottle.evidence.texture.trainer import Trainer, enough_paint, widened
from mottle.gmrf import GMRF

_SIMULATED_SHAPE = {2: (192, 192), 3: (40, 40, 40)}
# Means closer than this many standard deviations of the pixels count as equal when classes are put in order.
_SAME_MEAN = 0.05


@dataclass(frozen=True, eq=False)
class Learner:
    """`levels` is None for the method's own choice."""

    images: Sequence[Image]
    examples: Examples
    levels: int | None
    scale: int
    rng: np.random.Generator
    progress: Progress

    def evidence(self, method: Literal["rich", "gmrf"]) -> TextureEvidence:
        self.progress("Learning the textures", 0)
        examples, like, order = self.examples, self.images[0], list(range(self.examples.classes))
        textures: RichModel | Fields
        if examples.source == "number":
            # The paper's classes are given. Where they are not, the rich model finds their regions.
            textures, stacks = self._rich()
            regions = [(descend(stack, textures, textures.top).labels + 1) * stack.mask for stack in stacks]
            found = self._by_grey(regions)
            if method == "gmrf":
                textures = self._fields(regions, [k + 1 for k in found])
            else:
                order = found + [k for k in order if k not in found]
        elif method == "rich":
            textures = self._rich()[0]
        elif examples.textures:
            given = enumerate(examples.textures, 1)
            textures = Fields(
                tuple(
                    t if isinstance(t, GMRF) else fit_field([t], [np.asarray(t.mask)], f"texture {n}") for n, t in given
                )
            )
        else:
            textures = self._fields(self._widened_paint(), range(1, examples.classes + 1))
        levels = textures.top if self.levels is None else self.levels
        levels = min(levels, len(textures.suited_to(self.images).view.pyramid.blocks) - 1)
        ndim: Any = len(like.shape)
        return TextureEvidence(
            TextureHeader(method, examples.source, levels, order, ndim, like.channel_count), textures
        )

    def _rich(self) -> tuple[RichModel, list[Stack]]:
        images, examples = self.images, self.examples
        patches = [_as_patch(texture, self.rng) for texture in examples.textures]
        shape = np.min([image.shape for image in images], axis=0).tolist()
        pyramid = Pyramid.following(shape, images[0].spacing or [1.0] * len(shape), MAX_LEVELS)
        view = rich_view(Units.standard([*images, *patches], principal=True), pyramid)
        design = Design.of(images, pyramid, self.scale.bit_length() - 1)
        stacks = [Stack(image, view, paint) for image, paint in zip(images, examples.painted, strict=True)]
        # A patch is one more image, painted all over.
        painted = [Stack(patch, view, np.full(patch.shape, k, np.uint8)) for k, patch in enumerate(patches, 1)]
        trainer = Trainer([*stacks, *painted], design, self.rng)
        if examples.source == "number":
            model = trainer.from_labels(*discover(trainer, examples.classes, portion(self.progress, 0.1, 0.8)))
        else:
            model = trainer.from_paint(examples.classes)
        self.progress("Learning the textures", 0.8)
        return trainer.refined(model, design.top if self.levels is None else self.levels), stacks

    def _fields(self, regions: Sequence[np.ndarray], numbers: Sequence[int]) -> Fields:
        return Fields(tuple(fit_field(self.images, [part == n for part in regions], f"class {n}") for n in numbers))

    def _widened_paint(self) -> Sequence[np.ndarray]:
        """A pixel counts only with all its neighbours, which a thin stroke lacks."""
        masks = [np.asarray(image.mask) for image in self.images]
        pairs = zip(self.examples.painted, masks, strict=True)
        painted = [np.zeros(mask.shape, np.uint8) if paint is None else paint for paint, mask in pairs]
        for _ in range(2):
            painted = list(map(widened, painted, painted, masks))
        return enough_paint(painted, masks, self.examples.classes)

    def _by_grey(self, regions: Sequence[np.ndarray]) -> list[int]:
        """The classes that have a region, by mean and then by variance."""
        numbers = np.concatenate([part[part > 0] for part in regions])
        values = np.hstack([image.channels[:, part > 0] for image, part in zip(self.images, regions, strict=True)])
        members = {int(number) - 1: values[:, numbers == number] for number in np.unique(numbers)}
        means = {k: part.mean(dtype=float) for k, part in members.items()}
        present = sorted(means, key=means.__getitem__)
        variances = np.array([members[k].var(1, dtype=float).mean() for k in present])
        steps = np.diff([means[k] for k in present], prepend=-np.inf) > _SAME_MEAN * np.sqrt(variances.mean())
        return [present[i] for i in np.lexsort((variances, np.cumsum(steps)))]


def _as_patch(texture: GMRF | Image, rng: np.random.Generator) -> Image:
    if isinstance(texture, Image):
        return texture
    sample = texture.sample(_SIMULATED_SHAPE[texture.ndim], rng)
    return as_image(sample, channel_axis=0 if np.ndim(texture.mean) else None)
