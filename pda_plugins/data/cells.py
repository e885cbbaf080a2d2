"""Clearing text cells of what saving them added."""

import pyarrow as pa
import pyarrow.compute as pc

# A whole column can be wrapped in quotes that follow a space, or in the ".0" of floats.
_WRAPPINGS = (('"', r'^"(.*)"$'), (".0", r"^(-?\d+)\.0$"))


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without the spaces around them. The empty ones are missing."""
    bare = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.equal(bare, ""), None, bare)


def unwrapped(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    for ending, pattern in _WRAPPINGS:
        if all(pc.all(pc.ends_with(part, ending)).as_py() for part in (cells[:9], cells)):
            cells = pc.replace_substring_regex(cells, pattern, r"\1")
    return cells
