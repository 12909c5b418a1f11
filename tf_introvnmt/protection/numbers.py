"""What counts as a number, and when two numbers are the same in their languages' own forms."""

import unicodedata

import tensorflow as tf

_D = r"\p{Nd}"
_SEPARATORS = ".,'\u2019\u066b\u066c"
NUMBER = "|".join(
    [
        rf"\+{_D}+(?:[- ]{_D}+)+",  # +49 30 1234
        rf"\({_D}+\) ?{_D}+(?:[- ]{_D}+)+",  # (916) 441-7200
        rf"{_D}+(?:[-/]{_D}+){{2,}}",  # 2026-12-24, 555-213-4615
        rf"{_D}+(?:\p{{Zs}}{_D}+){{2,}}(?:[.,]{_D}+)?",  # 555 213 4615, 1 000 000
        r"[0-9]{1,3}\p{Zs}[0-9]{3}\b(?:[.,][0-9]+)?",  # 1 000
        f"{_D}+(?:[{_SEPARATORS}]{_D}+|[:h]{_D}{_D})*",  # 1,234.50, 8:30, 19h30
    ]
)
CODE = r"[A-Z]+-?[0-9][A-Z0-9]*(?:-[0-9][A-Z0-9]*)*\b"  # AB-1234, CO2
CURRENCY = "EUR|USD|GBP|CHF|JPY|CNY|RMB|AUD|CAD|INR|SEK|NOK|DKK|PLN"  # EUR1,235 is no code

# "5 million" is "5.000.000" or "500万", so digits may change where such words do.
_SCALE_STEMS = "thousand|tausend|(?:[bm]|tr)il(?:l?i(?:on|ard)|l[oó]n|h[ãõ])|тыс|милли(?:он|ард)"
SCALE = f"(?:{_SCALE_STEMS}).*|k|mil|mille|mio|mrd|mln|bn|lakhs?|crores?|млн|млрд"
MYRIAD = "[千万萬亿億兆천만억조].*"

_HOUR = r"(?:[1-9]|1[01])(?:\.[0-5][0-9])?"
_RANGE_END = r"(?:[^ ]+ [0-9:.]+ )?"  # as in "7 to 8 pm"
_MIDNIGHT = r"12(?:\.[0-5][0-9])?"
_OTHER_DIGITS = [chr(code) for code in range(0x80, 0xFF20) if chr(code).isdecimal()]


def number_keys(numbers: tf.Tensor, following: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Two keys [N] for each number. Numbers are the same if they have a key in common.

    The first has its digits, whatever their script and separators. The second is that of the same
    date with day and month swapped, or of the same hour on the 24-hour clock.

    Args:
        numbers: [N], each matches `NUMBER`, or is a fraction such as .5.
        following: [N], the next few words in lower case, with a space after each.
    """
    replace = tf.strings.regex_replace
    matches = tf.strings.regex_full_match
    groups = replace(_with_ascii_digits(numbers), r"^\.", "0.")
    groups = replace(replace(groups, "^[^0-9]+", ""), "[^0-9]+", ".")
    groups = replace(groups, r"^(\d{4})\.(\d\d?)\.(\d\d?)$", r"\3.\2.\1")  # year first
    groups = replace(groups, r"^0(\d\.)", r"\1")
    groups = replace(groups, r"^(\d\d?)\.0(\d\.\d+)$", r"\1.\2")
    keys = _key(groups)
    swapped = _key(replace(groups, r"^(\d\d?)\.(\d\d?)\.(\d\d|\d{4})$", r"\2.\1.\3"))
    is_date = matches(numbers, r".*(?:/|\d{4}).*")  # as the version 3.11.12 is not
    other_keys = tf.where(is_date, swapped, keys)

    is_after_noon = matches(keys, _HOUR) & matches(following, rf"{_RANGE_END}p(?: \. )?m .*")
    is_midnight = matches(keys, _MIDNIGHT) & matches(following, r"a(?: \. )?m .*")
    hours = tf.strings.to_number(replace(tf.where(is_after_noon, keys, "0"), r"\..*", ""), tf.int32)
    converted = tf.strings.as_string(tf.where(is_after_noon, hours + 12, 0))
    minutes = replace(keys, r"^\d+", "")
    return keys, tf.where(is_after_noon | is_midnight, converted + minutes, other_keys)


def significant_digits(keys: tf.Tensor) -> tf.Tensor:
    """What 1.5 million and 1.500.000 have in common."""
    return tf.strings.regex_replace(tf.strings.regex_replace(keys, r"\D", ""), "^0+|0+$", "")


def _key(groups: tf.Tensor) -> tf.Tensor:
    """The stop before tenths, cents or minutes stays, so that 1.5 is not 15."""
    without_thousands = tf.strings.regex_replace(groups, r"\.(\d{3})", r"\1")
    return tf.strings.regex_replace(without_thousands, r"\.00$", "")


def _with_ascii_digits(numbers: tf.Tensor) -> tf.Tensor:
    for value in range(10):
        digits = "".join(digit for digit in _OTHER_DIGITS if unicodedata.decimal(digit) == value)
        numbers = tf.strings.regex_replace(numbers, f"[{digits}]", str(value))
    return numbers
