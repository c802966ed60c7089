from . import gmrf as gmrf
from . import potts as potts
from .api.comparison import compare as compare
from .api.comparison import pool as pool
from .api.intensity import segment as segment
from .api.intensity import segment_jointly as segment_jointly
from .api.loader import load as load
from .api.painter import Painter as Painter
from .api.result import Result as Result
from .api.reuse import apply as apply
from .api.reuse import apply_jointly as apply_jointly
from .api.texture import segment_texture as segment_texture
from .api.texture import segment_texture_jointly as segment_texture_jointly
from .core.errors import InputError as InputError
from .core.image import Image as Image
from .core.records import Estimate as Estimate
from .core.records import Notice as Notice
from .core.records import Phase as Phase
from .core.records import Reading as Reading
from .evidence.options import Options as Options
from .io import read_image as read_image
from .pipeline.model import Model as Model
from .result.audit.audit import Audit as Audit

__version__: str
