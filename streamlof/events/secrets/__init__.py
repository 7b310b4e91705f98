"""Passwords, tokens and the like, which are masked as events come in."""

from streamlof.events.secrets.masking import Masked, Secrets
from streamlof.events.secrets.patterns import MASK

__all__ = ["MASK", "Masked", "Secrets"]
