"""Parses a command's flags, from its command line and from any flagfiles."""

import collections
from collections.abc import Iterator, Sequence
from typing import Any

from absl import flags

from tf_introvnmt.cli.shared_flags import INPUT_FLAGS, EnsembleFlag
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import user_path

MAX_FLAGFILES = 100
MAX_FLAGFILE_CHARACTERS = 1_000_000
COMMAND_LINE = 0  # as an origin of flags; the flagfiles are numbered from 1

# The flags that name a place. Of two values, absl would drop the first without a word.
PLACE_FLAGS = *INPUT_FLAGS, "output", "export_dir", "server"


def define_flagfile(values: flags.FlagValues) -> None:
    """After `parse`, its value lists every flagfile that was read, the nested ones too."""
    text = "A file of more flags, one per line. Later flags override its own. Repeatable."
    flags.DEFINE_multi_string("flagfile", [], text, values)


def parse(command: str, arguments: Sequence[str], values: flags.FlagValues) -> None:
    """Sets `values`. A flag that takes one place may be repeated only to override a flagfile."""
    remedy = f"See 'introvnmt {command} --help'."
    places = [values[name] for name in PLACE_FLAGS if name in values]
    ensembles = [flag for flag in places if isinstance(flag, EnsembleFlag)]
    single_places = [flag for flag in places if not isinstance(flag, flags.MultiFlag)]
    origins: dict[str, list[int]] = collections.defaultdict(list)
    flagfiles: list[str] = []
    for origin, stretch in _stretches(arguments, COMMAND_LINE, flagfiles):
        try:
            _, *strays = values([command, *stretch])
        except flags.Error as error:
            raise UserError(f"{' '.join(str(error).split()).rstrip('.?')}. {remedy}") from None
        if strays:
            raise UserError(f"'{strays[0]}' is not a flag. Write --name=value. {remedy}")
        for flag in *single_places, *ensembles:
            earlier = origins[flag.name]
            while len(earlier) < flag.present:
                is_partner = flag in ensembles and earlier[-1:] == [origin]
                if not is_partner and {origin, COMMAND_LINE}.intersection(earlier):
                    raise _given_twice(command, flag)
                earlier.append(origin)
    for flag in ensembles:
        its_origins = origins[flag.name]
        given = zip(flag.value or (), its_origins, strict=True)
        flag.value = [value for value, origin in given if origin == its_origins[-1]]
    values["flagfile"].value = flagfiles


def _given_twice(command: str, flag: flags.Flag[Any]) -> UserError:
    if isinstance(flag, EnsembleFlag):
        return UserError(
            f"--{flag.name} is given twice, once in a flagfile. For an ensemble, give all its "
            "models in one place."
        )
    return UserError(
        f"--{flag.name} is given twice, but '{command}' takes only one. Give it once, "
        "or run the command once for each."
    )


def _stretches(
    arguments: Sequence[str], origin: int, flagfiles: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """Puts each flagfile's lines in its place, and adds its name to `flagfiles`.

    absl can do the first, but does not tell which files it read, nor which flag came from where.

    Yields:
        Each unbroken stretch of arguments, with the number of its origin.
    """
    stretch: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        flag, equals, name = argument.partition("=")
        if flag not in ("--flagfile", "-flagfile"):
            stretch.append(argument)
            continue
        if not equals and not (name := next(remaining, "")):
            raise UserError("--flagfile has no value. Write --flagfile=FILE.")
        yield origin, stretch
        stretch = []
        if name:  # an empty one is ignored, as in absl
            flagfiles.append(name)
            if len(flagfiles) > MAX_FLAGFILES:
                raise UserError(
                    f"There are over {MAX_FLAGFILES} flagfiles. Check that {name} does not name "
                    "itself, directly or through another."
                )
            yield from _stretches(_read_flagfile(name), len(flagfiles), flagfiles)
    yield origin, stretch


def _read_flagfile(name: str) -> list[str]:
    """Its lines, without the blank ones and the comments."""
    try:
        with user_path(name).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FLAGFILE_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise _not_utf8(name) from None
    except OSError as error:
        raise UserError(
            f"Cannot read the flagfile {name}: {error.strerror}. Check the path."
        ) from None
    if "\0" in text:  # UTF-16 with no byte order mark; no path may hold this character
        raise _not_utf8(name)
    if len(text) > MAX_FLAGFILE_CHARACTERS:
        raise UserError(
            f"The flagfile {name} is over {MAX_FLAGFILE_CHARACTERS:,} characters. "
            "Give a file with one flag per line."
        )
    lines = (line.strip() for line in text.split("\n"))
    return [line for line in lines if line and not line.startswith(("#", "//"))]


def _not_utf8(name: str) -> UserError:
    return UserError(f"The flagfile {name} is not valid UTF-8. Save it as UTF-8.")
