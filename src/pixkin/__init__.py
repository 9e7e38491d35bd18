"""pixkin: search, sort and map a large folder of pictures on an ordinary computer.

Names are imported when they are first used, so that the command line starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

from pixkin.errors import PixkinError

if TYPE_CHECKING:
    from pixkin.audit.findings import Finding
    from pixkin.collection import Collection
    from pixkin.descriptors import describe
    from pixkin.descriptors.needs import requirements
    from pixkin.drawing.segment_files import save_segmentation
    from pixkin.evaluation.experiment import evaluate
    from pixkin.factors.correspondence_analysis import CorrespondenceAnalysis
    from pixkin.factors.optimal_factor_analysis import OptimalFactorAnalysis
    from pixkin.learning.saved_model import load_model
    from pixkin.results import IndexReport, Item, Match, Prediction
    from pixkin.selection import Filters
    from pixkin.tree.cluster_tree import ClusterTree

__all__ = [
    "ClusterTree",
    "Collection",
    "CorrespondenceAnalysis",
    "Filters",
    "Finding",
    "IndexReport",
    "Item",
    "Match",
    "OptimalFactorAnalysis",
    "PixkinError",
    "Prediction",
    "describe",
    "evaluate",
    "load_model",
    "requirements",
    "save_segmentation",
]

_HOMES = {
    "ClusterTree": "tree.cluster_tree",
    "Collection": "collection",
    "CorrespondenceAnalysis": "factors.correspondence_analysis",
    "Filters": "selection",
    "Finding": "audit.findings",
    "Item": "results",
    "IndexReport": "results",
    "Match": "results",
    "OptimalFactorAnalysis": "factors.optimal_factor_analysis",
    "Prediction": "results",
    "describe": "descriptors",
    "evaluate": "evaluation.experiment",
    "load_model": "learning.saved_model",
    "requirements": "descriptors.needs",
    "save_segmentation": "drawing.segment_files",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'pixkin' has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
