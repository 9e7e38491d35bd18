"""What a collection's methods return. The command line's --json prints these fields.

A picture goes by the `id` of its item. An id outlives moves, is shared by exact copies and is never used again, and
any method that takes a path takes an id too. A `region` is (x, y, width, height) in pixels of the upright picture at
full size, or None for all of it.
"""

from pixkin.results.copy_groups import Comparison, Difference, DifferenceMeasures, Group, Groups, Member, SparePaths
from pixkin.results.exports import Exported, Package
from pixkin.results.index_reports import (
    CheckReport,
    Forgotten,
    IndexReport,
    Info,
    Problem,
    TiledFolder,
    WaitingLabel,
    WordNeeds,
)
from pixkin.results.label_reports import Change, LabelReport, MarkReport, UndoReport
from pixkin.results.learn_reports import ClassCount, Classes, LearnReport
from pixkin.results.overviews import Attribute, Axis, Branch, End, FactorMap, Landmark, Placed, Plane, Point
from pixkin.results.parts import Box, Failure, ItemPath, Page, TileFailure
from pixkin.results.pictures import DIGITS, Explanation, Folder, Item, Match, Matches, Prediction, Predictions, Share

__all__ = [
    "DIGITS",
    "Attribute",
    "Axis",
    "Box",
    "Branch",
    "Change",
    "CheckReport",
    "ClassCount",
    "Classes",
    "Comparison",
    "Difference",
    "DifferenceMeasures",
    "End",
    "Explanation",
    "Exported",
    "FactorMap",
    "Failure",
    "Folder",
    "Forgotten",
    "Group",
    "Groups",
    "IndexReport",
    "Info",
    "Item",
    "ItemPath",
    "LabelReport",
    "Landmark",
    "LearnReport",
    "MarkReport",
    "Match",
    "Matches",
    "Member",
    "Package",
    "Page",
    "Placed",
    "Plane",
    "Point",
    "Prediction",
    "Predictions",
    "Problem",
    "Share",
    "SparePaths",
    "TileFailure",
    "TiledFolder",
    "UndoReport",
    "WaitingLabel",
    "WordNeeds",
]
