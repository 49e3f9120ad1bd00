"""Configs: the named recipes, a user's own file laid over one of them, and their validation."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
import yaml
from pydantic import BeforeValidator, Field

from galindex.errors import GalindexError
from galindex.features.families import FAMILY_MODULES
from galindex.model.selection import SELECTOR_MODULES

# A wheel carries the folder inside the package; a checkout has it beside the package.
_HERE = Path(__file__).parents[1]
CONFIGS = _HERE / "configs" if (_HERE / "configs").is_dir() else _HERE.parent / "configs"
MAX_CONFIG_BYTES = 1 << 20


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("a number is needed, and YAML reads yes, no, on and off as true or false")
    return value


def _one_of(choices: list[str]) -> pydantic.AfterValidator:
    def check(value: str) -> str:
        if value not in choices:
            raise ValueError(f"choose from {', '.join(choices)}")
        return value

    return pydantic.AfterValidator(check)


Whole = Annotated[int, BeforeValidator(_not_boolean)]
Real = Annotated[float, BeforeValidator(_not_boolean)]


class _Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Selection(_Section):
    """How the feature mask is searched for."""

    method: Annotated[str, _one_of([*SELECTOR_MODULES, "hybrid", "none"])]
    fitness: Literal["accuracy", "precision"]
    warm_start: bool
    population: Annotated[Whole, Field(ge=2, le=1000)]
    iterations: Annotated[Whole, Field(ge=1, le=100_000)]
    patience: Annotated[Whole, Field(ge=1)]
    neighbours: Annotated[Whole, Field(ge=1, le=1000)]
    folds: Annotated[Whole, Field(ge=2, le=100)]
    sample: Annotated[Whole, Field(ge=20, le=20_000)]
    fewest_labels: Annotated[Whole, Field(ge=0)]
    share: Annotated[Real, Field(gt=0, le=1)]


class Normalisation(_Section):
    """How the selected features become the searched vector."""

    scaling: Literal["robust", "standard", "none"]
    learn_metric: bool
    unit_length: bool


class Recipe(_Section):
    """Everything that decides an index, apart from its images and labels."""

    name: str
    subject: Literal["galaxy", "photograph", "vector"]
    families: Annotated[list[Annotated[str, _one_of([*FAMILY_MODULES])]], Field(min_length=1)]
    stretch: Literal["asinh-25"]
    selection: Selection
    normalisation: Normalisation
    classifier: Literal["vote", "svm"]
    seed: Annotated[Whole, Field(ge=0, lt=2**32)]
    classes: dict[str, tuple[Real, Real]] | None = None
    sources: list[str] = []
    labels: str | None = None
    id_column: str | None = None
    label_column: str | None = None

    @pydantic.field_validator("classifier")
    @classmethod
    def _suits_selection(cls, classifier: str, known: pydantic.ValidationInfo) -> str:
        if classifier != "svm" and "selection" in known.data and known.data["selection"].method == "hybrid":
            raise ValueError("the hybrid selection evolves an SVM; choose svm, or another selection.method")
        return classifier

    def changed(self, **changes: Any) -> "Recipe":
        """A copy with some keys replaced; a section is merged key by key."""
        return _validated(_merged(self.model_dump(), changes), self.name)


def load_recipe(config: str | os.PathLike[str], kept: Mapping[str, Any] | None = None) -> Recipe:
    """Read a named recipe or a YAML file. Keys that it leaves out come from `kept`, or what it `extends`."""
    named = {path.stem: path for path in sorted(CONFIGS.glob("*.yaml"))}
    path = named.get(str(config)) or Path(config).expanduser()
    if not path.is_file():
        raise GalindexError(f"config {str(config)!r} is neither a file nor one of {', '.join(named)}")
    values = _read(path)
    base = values.pop("extends", "default")
    if not isinstance(base, str) or base not in named:
        raise GalindexError(f"{path}: extends is {base!r}; choose from {', '.join(named)}")
    inherited = _merged(_read(named["default"]), _read(named[base]))
    if str(config) in named:  # its seed is a default, and not the user's choice
        values.pop("seed", None)
    recipe = _validated(_merged(inherited, {"name": path.stem, **(kept or {}), **values}), str(path))

    def beside_config(name: str) -> str:
        return os.path.abspath(path.parent / os.path.expanduser(name))

    return recipe.changed(
        families=[*dict.fromkeys(recipe.families)],
        sources=[beside_config(source) for source in recipe.sources],
        labels=recipe.labels and beside_config(recipe.labels),
    )


class _Loader(yaml.SafeLoader):
    """Keys stay as written and may not repeat; plain YAML would read `no` as false and keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = {}
        for key, value in node.value:
            name = str(self.construct_scalar(key))
            if name in mapping:
                raise yaml.YAMLError(f"the key {name!r} is repeated on line {key.start_mark.line + 1}")
            mapping[name] = self.construct_object(value, deep=True)
        return mapping


def _read(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise GalindexError(f"{path} is over {MAX_CONFIG_BYTES >> 20} MiB, too large for a config")
    try:
        values = yaml.load(path.read_bytes(), _Loader)
    except (yaml.YAMLError, OSError, ValueError, RecursionError) as error:
        raise GalindexError(f"{path} cannot be read as YAML: {' '.join(str(error).split())}") from error
    if not isinstance(values, dict | None):
        raise GalindexError(f"{path} must hold `key: value` lines")
    return values or {}


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**base, **changes}
    for section in ("selection", "normalisation"):
        if isinstance(changes.get(section), Mapping):
            merged[section] = {**base[section], **changes[section]}
    return merged


def _validated(values: Mapping[str, Any], origin: str) -> Recipe:
    try:
        return Recipe.model_validate(values)
    except pydantic.ValidationError as error:
        problems = []
        for problem in error.errors()[:5]:
            key = ".".join(map(str, problem["loc"]))
            found = f" is {problem['input']!r}" if isinstance(problem["input"], str | int | float) else ""
            reason = problem["msg"].removeprefix("Value error, ")
            unknown = problem["type"] == "extra_forbidden"
            problems.append(f"unknown key {key!r}" if unknown else f"{key}{found}: {reason}")
        raise GalindexError(f"config {origin}: {'; '.join(problems)}") from None
