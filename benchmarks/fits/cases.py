"""The generated images that the model of grey levels is fitted to. A case is the arguments of `draw`."""

from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache

from benchmarks.support.micrographs import FLAWED, IDEAL, UNEVEN, draw
from mottle import Options
from mottle.core.validation import as_image
from mottle.evidence.guidance import check_guidance
from mottle.pipeline.preparation import prepare

OPTIONS = Options(surroundings=False)
WORKERS = 2


def cases(first, *, flawed=0, ideal=0, uneven=0, growth=1, kind=None):
    counts = {FLAWED: flawed, IDEAL: ideal, UNEVEN: uneven}
    return [(first + n, quality, growth, kind) for quality, count in counts.items() for n in range(count)]


def ready(micrograph):
    """With its prepared image and its guidance."""
    image = as_image(micrograph.image, channel_axis=micrograph.channel_axis)
    return micrograph, prepare(image, OPTIONS), check_guidance([image], len(micrograph.fractions), *[None] * 4)


@lru_cache(200)
def prepared(case):
    return ready(draw(*case))


def each(function, some):
    with ProcessPoolExecutor(WORKERS) as pool:
        return list(pool.map(function, some, chunksize=4))
