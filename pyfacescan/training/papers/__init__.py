"""Training for the two papers' own detectors."""

from .mct_bbx import train_mct_bbx
from .sgi_svm import train_sgi_svm

__all__ = ["train_mct_bbx", "train_sgi_svm"]
