"""Bytes as text, and text cells without what saving them added."""

import codecs

import pyarrow as pa
import pyarrow.compute as pc

from pda_plugins.data.errors import InputError

# Stands for a byte that is not of the encoding. Unicode reserves it for programs' own use.
UNDECODED = "\ufdd0"
codecs.register_error("pda_mark", lambda error: (UNDECODED, error.end))


def as_utf8(content: bytes, encoding: str | None, name: str) -> bytes:
    """A byte that is not of the encoding is marked, and is refused where it stands in an id."""
    if encoding is not None or not content.isascii():
        is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            text = content.decode(encoding or ("utf-16" if is_utf16 else "utf-8"), "pda_mark")
        except LookupError as error:
            raise InputError(f"{encoding!r} is no encoding. Try 'cp1252' or 'utf-8'.") from error
        content = text.removeprefix("\ufeff").encode()
    if b"\0" in content:
        raise InputError(
            f"{name} is not text. Give it the suffix of its format or, for UTF-16 without its "
            "mark, give encoding='utf-16-le' (--encoding)."
        )
    return content


def as_cells(values: pa.ChunkedArray, has_spaces: bool = True) -> pa.ChunkedArray:
    """As text without spaces around it, and without quotes or ".0" if the whole column has them."""
    cells = values.cast(pa.string())
    if has_spaces:
        bare = pc.utf8_trim_whitespace(cells)
        cells = pc.if_else(pc.equal(bare, ""), None, bare)
    for pattern in (r'^"(.*)"$', r"^(-?\d+)\.0$"):
        starts_so = pc.any(pc.match_substring_regex(cells[:100], pattern)).as_py()
        # A word such as NA does not count against it.
        if starts_so and pc.all(pc.match_substring_regex(cells, rf'{pattern}|^[^\d"]*$')).as_py():
            cells = pc.replace_substring_regex(cells, pattern, r"\1")
    return cells
