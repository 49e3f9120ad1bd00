"""An index of release 0.1 gains today's measurements and traits when it is built again."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from galindex.features.pipeline import STEPS_VERSION
from galindex.features.traits import FAMILIES
from galindex.indexing.redescribe import ImagesNeededError
from galindex.progress import log
from galindex.store.layout import Manifest

if TYPE_CHECKING:
    from galindex.model.recipe import Recipe


def is_outdated(index: Manifest | None, recipe: "Recipe") -> bool:
    return index is not None and index.pipeline.steps < STEPS_VERSION and recipe.subject == "galaxy"


def with_traits(recipe: "Recipe") -> "Recipe":
    """Release 0.1's default families become today's. A user's own choice stays."""
    return recipe.changed(families=[*FAMILIES, "traits"]) if recipe.families == [*FAMILIES] else recipe


def drafted(
    draft: Callable[["Recipe", bool], None], recipe: "Recipe", remeasure: bool, *, may_stay: bool
) -> "Recipe":
    """The recipe of the finished draft. With `may_stay`, an index that lacks its images is only refitted."""
    try:
        draft(recipe, remeasure)
    except ImagesNeededError as error:
        if not may_stay:
            for failure in error.failures:
                log.warning(str(failure))
            raise
        if recipe.families == [*FAMILIES, "traits"]:
            recipe = recipe.changed(families=[*FAMILIES])
        recipe = drafted(draft, recipe, False, may_stay=False)
        log.warning(
            f"The index has no traits yet: they need its images, and {error.cause}. "
            "`build(remeasure=True)` lists them all."
        )
    return recipe
