"""Gauss-Markov random fields at several resolutions, after Krishnamachari and Chellappa (1994)."""

from mottle.gmrf.estimators import choose_order, fit, fit_covariance, fit_moments
from mottle.gmrf.field import GMRF, is_valid
from mottle.gmrf.moments import Moments
from mottle.gmrf.offsets import neighbours

__all__ = ["GMRF", "Moments", "choose_order", "fit", "fit_covariance", "fit_moments", "is_valid", "neighbours"]
