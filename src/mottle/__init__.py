"""Phase maps and measurements, with error bars, from noisy images and volumes."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi load on first use, so that `mottle --help` does not wait for NumPy and Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
