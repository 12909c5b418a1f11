"""Writes docs/api.md from the docstrings of the public names.

python -m tools.api_reference
"""

import inspect
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import keras
from numpy.typing import ArrayLike

import tf_introvnmt
from tf_introvnmt import extending
from tf_introvnmt.inference.details import Details
from tf_introvnmt.inference.preprocessor import Preprocessor
from tf_introvnmt.inference.translator import Hypothesis
from tf_introvnmt.models.part import ModelPart
from tf_introvnmt.models.recurrent_decoder import RecurrentDecoder
from tf_introvnmt.quality.pair_score import PairScore, Word

PAGE = Path(__file__).parents[1] / "docs/api.md"
LINE_LENGTH = 100

RETURNED_CLASSES = Hypothesis, Details, PairScore, Word, Preprocessor
# A function gives these, so their constructors are not public.
LOADED_CLASSES = tf_introvnmt.Translator, Preprocessor
# A plugin does not import these, but its classes inherit their methods and attributes.
INHERITED_CLASSES = ModelPart, RecurrentDecoder

INTRODUCTION = """\
# API reference

`python -m tools.api_reference` writes this page from the docstrings. The names in
`tf_introvnmt.__all__` and `tf_introvnmt.extending.__all__` are public, and the other submodules are
not. Letters in brackets, as in [B, T], are [the sizes of a tensor](architecture.md#shapes).
"""

# The parts of a docstring in Google's style, and one entry of such a part.
SECTION = re.compile(r"^(Args|Attributes|Returns|Raises):\n((?: {4}.*\n?)+)", re.MULTILINE)
ENTRY = re.compile(r"^ {4}(\*{0,2}\w+): (.*(?:\n {8}.*)*)", re.MULTILINE)
SECTION_TITLES = {"Args": "Arguments"}
# The modules before a class's name in an annotation, as in `collections.abc.Iterable`.
MODULES = re.compile(r"\b(?:[a-z_]\w*\.)+(?=[A-Z]|ndarray)")


def reference() -> str:
    """The whole page, in Markdown."""
    groups = {
        "tf_introvnmt": _public_objects(tf_introvnmt),
        "What these return": RETURNED_CLASSES,
        "tf_introvnmt.extending": _public_objects(extending),
        "What a plugin inherits": INHERITED_CLASSES,
    }
    blocks = [INTRODUCTION.strip()]
    for title, objects in groups.items():
        blocks.append(f"## {title}")
        for each in objects:
            blocks += _describe_class(each) if inspect.isclass(each) else _describe_function(each)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _public_objects(module: Any) -> list[Any]:
    """Its functions and then its classes, each in the order of the alphabet."""
    objects = [getattr(module, name) for name in sorted(module.__all__, key=str.lower)]
    return sorted(objects, key=inspect.isclass)


def _describe_function(function: Callable[..., Any]) -> Iterator[str]:
    yield f"### {function.__name__}"
    yield _code(_signature(function.__name__, function))
    yield _markdown(function.__doc__)


def _describe_class(cls: type) -> Iterator[str]:
    yield f"### {cls.__name__}"
    if "_fields" in vars(cls):  # a named tuple
        yield _code(_signature(cls.__name__, cls, returns=False))
    elif "__init__" in vars(cls) and cls not in LOADED_CLASSES:
        yield _code(_signature(cls.__name__, vars(cls)["__init__"], returns=False))
    if bases := _public_bases(cls):
        yield f"A subclass of {' and '.join(f'`{base}`' for base in bases)}."
    yield _markdown(cls.__doc__)
    for name, member in vars(cls).items():
        is_public = name == "__call__" or not name.startswith("_")
        method = member.fget if isinstance(member, property) else member
        method = getattr(method, "__func__", method)
        # A method without a docstring overrides one that its base class describes.
        if is_public and inspect.isfunction(method) and method.__doc__:
            yield f"#### `{cls.__name__}.{name}`"
            if not isinstance(member, property):
                yield _code(_signature(name, method))
            yield _markdown(method.__doc__)


def _public_bases(cls: type) -> list[str]:
    """The bases that this page describes and, if none of them says so already, Keras's class."""
    described = [*_public_objects(extending), *INHERITED_CLASSES, Exception]
    bases = [base.__name__ for base in cls.__bases__ if base in described]
    if issubclass(cls, keras.Model):
        bases.append("keras.Model")
    elif issubclass(cls, keras.layers.Layer) and not bases:
        bases.append("keras.layers.Layer")
    return bases


def _signature(name: str, function: Callable[..., Any], returns: bool = True) -> str:
    signature = inspect.signature(function)
    parameters: list[str] = []
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any("*" in p for p in parameters):
            parameters.append("*")
        if parameter.name not in ("self", "cls"):
            parameters.append(_plain_types(str(parameter)))
    result = ""
    if returns and signature.return_annotation is not signature.empty:
        result = f" -> {_plain_types(inspect.formatannotation(signature.return_annotation))}"
    one_line = f"{name}({', '.join(parameters)}){result}"
    if len(one_line) <= LINE_LENGTH:
        return one_line
    return "\n".join([f"{name}(", *(f"    {each}," for each in parameters), f"){result}"])


def _plain_types(annotation: str) -> str:
    """Without modules and quotes, and alike in every version of Python."""
    annotation = re.sub(r"\btyping\.", "", annotation)
    annotation = annotation.replace(inspect.formatannotation(ArrayLike), "ArrayLike")
    annotation = re.sub(r"'((?:\w+\.)*[A-Z]\w+)'", r"\1", annotation)
    annotation = re.sub(r"Optional\[(.*)\]", r"\1 | None", MODULES.sub("", annotation))
    return annotation.replace("~", "")


def _code(text: str) -> str:
    return f"```text\n{text}\n```"


def _markdown(docstring: str | None) -> str:
    return SECTION.sub(_section, inspect.cleandoc(docstring or "")).strip()


def _section(match: re.Match[str]) -> str:
    kind, body = match.groups()
    title = f"**{SECTION_TITLES.get(kind, kind)}:**"
    if kind == "Returns":
        return f"{title} {' '.join(body.split())}\n"
    entries = [f"- `{name}`: {' '.join(text.split())}\n" for name, text in ENTRY.findall(body)]
    return f"{title}\n\n{''.join(entries)}"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
