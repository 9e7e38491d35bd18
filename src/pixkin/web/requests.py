"""The shapes of requests. None of them takes a path or a URL."""

from typing import Annotated, Literal

from fastapi import Depends, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from pixkin.gallery.gallery import Examples, Gallery
from pixkin.labels.changes import LONGEST_LABEL
from pixkin.search.matching import MOST_EXAMPLES

LARGEST_ID, LONGEST_PAGE, MOST_MATCHES, MOST_SELECTED = 2**53, 500, 2000, 200_000

Id = Annotated[int, Field(ge=1, le=LARGEST_ID)]
Name = Annotated[str, Field(min_length=1, max_length=LONGEST_LABEL)]
Code = Annotated[str, Field(pattern="^[01]*$", max_length=10_000)]
Offset = Annotated[int, Query(ge=0, le=LARGEST_ID)]
Limit = Annotated[int, Query(ge=1, le=LONGEST_PAGE)]


async def _gallery(request: Request) -> Gallery:
    gallery: Gallery = request.app.state.gallery
    return gallery


Served = Annotated[Gallery, Depends(_gallery)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Asked(Body):
    like: list[Id] = Field([], max_length=MOST_EXAMPLES)
    unlike: list[Id] = Field([], max_length=MOST_EXAMPLES)
    upload: str | None = Field(None, max_length=32, description="The id of an upload, which comes before `like`.")
    region: list[Annotated[int, Field(ge=0, le=10**9)]] | None = Field(
        None, min_length=4, max_length=4, description="X, Y, width and height in the first example."
    )

    def examples(self) -> Examples:
        return Examples(self.like, self.unlike, self.upload, self.region)


class SearchBody(Asked):
    k: int = Field(20, ge=1, le=MOST_MATCHES)
    by: Literal["auto", "look", "class", "tree"] = "auto"
    folder: Id | None = None
    label: Name | None = None
    predicted: bool = Field(False, description="Whether predicted labels count for `label`.")


class LabelBody(Body):
    ids: list[Id] = Field(min_length=1, max_length=MOST_SELECTED)
    label: Name | None = Field(description="Null takes the labels off.")


class BranchBody(Body):
    code: Code
    label: Name


class DifferentBody(Body):
    id: Id
    others: list[Id] = Field(min_length=1, max_length=100)


class Problem(BaseModel):
    detail: str
