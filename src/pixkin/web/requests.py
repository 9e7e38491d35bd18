"""The shapes of requests. None of them takes a path or a URL."""

from typing import Annotated, Any, Literal, cast

from fastapi import Depends, Query, Request
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from pixkin.bounds import LONGEST_LABEL, MOST_CLASSES, MOST_EXAMPLES
from pixkin.collection import Collection
from pixkin.selection import Filters
from pixkin.web.service import Service
from pixkin.web.uploads import Uploads

LARGEST_ID = 2**53  # JavaScript's numbers are exact up to here
LONGEST_PAGE, MOST_MATCHES, MOST_SELECTED = 500, 2000, 200_000

Id = Annotated[int, Field(ge=1, le=LARGEST_ID)]
Name = Annotated[str, Field(min_length=1, max_length=LONGEST_LABEL)]
Code = Annotated[str, Field(pattern="^[01]*$", max_length=10_000)]
FileKey = Annotated[str, Field(max_length=32)]
Date = Annotated[str, Field(max_length=32)]
Rectangle = Annotated[list[Annotated[int, Field(ge=0, le=10**9)]], Field(min_length=4, max_length=4)]
Pattern = Annotated[str, Field(max_length=1000)]
Area = Annotated[str | None, Query(pattern=r"^[0-9]{1,9}(,[0-9]{1,9}){3}$", description="X,Y,W,H in pixels.")]
Offset = Annotated[int, Query(ge=0, le=LARGEST_ID)]
Limit = Annotated[int, Query(ge=1, le=LONGEST_PAGE)]
Sort = Literal["path", "name", "taken", "size", "pixels", "label", "id", "tree", "confidence"]


class Body(BaseModel):
    """A JSON body, in which an unknown field is refused."""

    model_config = ConfigDict(extra="forbid")


class Filtered(Body):
    """The library's filters, with a folder by its id."""

    folder: Id | None = None
    picture: Id | None = Field(None, description="Only this picture's tiles. It may be the id of any one of them.")
    within: Rectangle | None = Field(None, description="Only tiles whose centres are in this x, y, width and height.")
    label: Name | None = None
    predicted: bool = Field(False, description="Whether predicted labels count for `label`.")
    unlabelled: bool = False
    known: bool | None = Field(None, description="Only predictions that are like some class, or with false, like none.")
    name: Pattern | None = Field(None, description="A pattern for the file's name, such as IMG_1*.jpg.")
    since: Date | None = Field(None, description="The first time of capture, such as 2024 or 2024-05-31.")
    until: Date | None = Field(None, description="The last time of capture. It takes in its whole period.")
    branch: Code | None = Field(None, description="The code of a node of the cluster tree.")

    def filters(self) -> Filters:
        """Those that were given, as keyword arguments for a method of the collection."""
        given = {key: value for key in Filtered.model_fields if (value := getattr(self, key))}
        if self.known is not None:
            given["known"] = self.known
        if "folder" in given:
            given["under"] = given.pop("folder")
        return cast(Filters, given)


def rectangle(text: str | None) -> list[int] | None:
    """The numbers in a parameter of the type `Area`."""
    return None if text is None else list(map(int, text.split(",")))


async def _filters(
    folder: Id | None = None,
    picture: Id | None = None,
    within: Area = None,
    label: Name | None = None,
    predicted: bool = False,
    unlabelled: bool = False,
    known: bool | None = None,
    name: Pattern | None = None,
    since: Date | None = None,
    until: Date | None = None,
    branch: Code | None = None,
) -> Filters:
    given: dict[str, Any] = {**locals(), "within": rectangle(within)}
    return Filtered.model_construct(**given).filters()


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _collection(request: Request) -> Collection:
    return (await _service(request)).collection


Served = Annotated[Service, Depends(_service)]
Pictures = Annotated[Collection, Depends(_collection)]
Wanted = Annotated[Filters, Depends(_filters)]


class Asked(Body):
    """The examples and the text of a search."""

    text: str | None = Field(
        None, min_length=1, max_length=10_000, description="What the pictures show, if the descriptor reads text."
    )
    like: list[Id] = Field([], max_length=MOST_EXAMPLES)
    unlike: list[Id] = Field([], max_length=MOST_EXAMPLES)
    upload: str | None = Field(None, max_length=32, description="The id of an upload, which comes before `like`.")
    region: Rectangle | None = Field(
        None, description="X, Y, width and height in the first example, or for a tile in its whole picture."
    )

    def examples(self, uploads: Uploads) -> list[bytes | int]:
        """The upload, if there is one, then the pictures in `like`."""
        return [*([] if self.upload is None else [uploads.get(self.upload)[0]]), *self.like]


class SearchBody(Asked, Filtered):
    """A search."""

    k: int = Field(20, ge=1, le=MOST_MATCHES)
    by: Literal["auto", "look", "class", "tree", "source"] = "auto"
    best_tile: bool = Field(False, description="Only the best tile of each tiled picture.")
    sort: Literal["path", "name", "taken", "size", "pixels", "label", "id"] | None = Field(
        None, description="The order of the `k` best. By default the best is first."
    )
    reverse: bool = False


class IdsBody(Body):
    """Some pictures."""

    ids: list[Id] = Field(min_length=1, max_length=MOST_SELECTED)


class Relabelling(Body):
    """A change of labels, which may say what its user saw."""

    seen: dict[str, list[Id]] | None = Field(
        None,
        description="The ids that were seen with each label; the rest were seen with none. If a label that would "
        "change is not as seen, the status is 409.",
    )

    def seen_labels(self) -> dict[int, str] | None:
        """The same by id."""
        return None if self.seen is None else {id: label for label, ids in self.seen.items() for id in ids}


class LabelBody(Relabelling):
    """One label for some pictures."""

    ids: list[Id] = Field(min_length=1, max_length=MOST_SELECTED)
    label: Name | None = Field(description="Null takes the labels off.")


class RegionBody(Relabelling):
    """One label for the tiles of a picture whose centres are in a rectangle."""

    picture: Id
    within: Rectangle
    label: Name | None = Field(description="Null takes the labels off.")


class RenameBody(Body):
    """A class and its new name. If that is taken, the two are merged."""

    old: Name
    new: Name
    merge: bool = Field(True, description="With false, the status is 409 if the name is taken.")


class UndoBody(Body):
    """What the user saw of a change."""

    time: AwareDatetime = Field(description="As in the history. If it was made at another time, the status is 404.")


class NamesBody(Body):
    """The class names to sort by, in place of any earlier ones."""

    names: list[Annotated[str, Field(max_length=1000)]] = Field(
        max_length=MOST_CLASSES, description='Each is "name" or "name=description". An empty list clears them.'
    )
    typed: bool = Field(False, description="Read them as `classify --names` does, where commas can part them too.")
    seen: dict[str, str] | None = Field(
        None, description="The `names` of /api/classes, as seen. If they have changed since, the status is 409."
    )


class BranchBody(Body):
    """A label for a node of the cluster tree."""

    code: Code
    label: Name
    digest: str | None = Field(
        None,
        max_length=64,
        description="The node's, as seen. If it holds other pictures now, the status is 409.",
    )


class DifferentBody(Body):
    """A picture, and others that it is no copy of."""

    id: Id
    others: list[Id] = Field(min_length=1, max_length=100)


class Problem(BaseModel):
    """Why a request was refused."""

    detail: str
