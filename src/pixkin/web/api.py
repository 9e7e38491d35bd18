"""All the routes under /api, in the order in which /docs lists them, and what they have in common."""

from fastapi import APIRouter, Response
from fastapi.params import Depends
from fastapi.security import HTTPBearer

from pixkin.web import (
    audit_routes,
    class_routes,
    comparison_routes,
    copy_routes,
    downloads,
    image_routes,
    label_routes,
    problem_routes,
    search_routes,
    segment_routes,
    status_routes,
    tree_routes,
    word_routes,
)
from pixkin.web.requests import Pictures, Problem


def _stamp(pictures: Pictures, response: Response) -> None:
    """Read before the answer is worked out, so that the answer is at least as new as its header says."""
    response.headers["pixkin-revision"] = str(pictures.revision)


router = APIRouter(
    prefix="/api",
    # The bearer scheme is only for the description; guards.py does the checking.
    dependencies=[Depends(HTTPBearer(auto_error=False)), Depends(_stamp)],
    responses={status: {"model": Problem} for status in (400, 401, 403, 404, 409, 413, 422)},
)
router.include_router(status_routes.router)
router.include_router(image_routes.router)
router.include_router(search_routes.router)
router.include_router(label_routes.router)
router.include_router(class_routes.router)
router.include_router(tree_routes.router)
router.include_router(copy_routes.router)
router.include_router(comparison_routes.router)
router.include_router(downloads.router)
router.include_router(problem_routes.router)
router.include_router(word_routes.router)
router.include_router(audit_routes.router)
router.include_router(segment_routes.router)
