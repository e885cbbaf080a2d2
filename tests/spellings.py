"""One log, saved in the ways that people save logs."""

import csv
import gzip
import lzma
from pathlib import Path

import pandas as pd

ROLES = ["user", "item", "rating", "timestamp"]


def _text(frame, names=ROLES, **options):
    return frame.to_csv(index=False, header=names, lineterminator="\n", **options)


def _dates(frame, form, hours=0):
    dates = pd.to_datetime(frame.timestamp + 3600 * hours, unit="s")
    return frame.assign(timestamp=dates if form is None else dates.dt.strftime(form))


def _workbook(frame, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Our shop"]}).to_excel(book, sheet_name="Notes", index=False)
        _dates(frame, None).to_excel(book, sheet_name="Log", index=False, startrow=2, startcol=1)
        book.sheets["Log"]["A1"] = "Ratings of 2024"


def _parquet_folder(frame, path):
    for number, rows in enumerate((frame[:2], frame[2:])):
        Path(path, f"day={number}").mkdir(parents=True)
        rows.to_parquet(Path(path, f"day={number}", "part.parquet"))
    Path(path, "_SUCCESS").touch()


def _parts(frame, pattern):
    frame[:2].to_csv(pattern.replace("*", "0"), index=False)
    frame[2:].iloc[:, ::-1].to_csv(pattern.replace("*", "1"), index=False)


def _german(frame):
    rows = _text(_dates(frame, "%d.%m.%Y %H:%M:%S"), sep=";", decimal=",")
    return f"\ufeffExport, März;;;\n;;;\n{rows};;;\n;;;\n".replace("\n", "\r\n")


def _mixed_line_ends(frame):
    first, second, third, *rest = _text(frame).splitlines()
    return f"{first}\r\n{second}\r{third}\n\n  \n" + "\n".join(rest)


TEXTS = {
    "plain.csv": _text,
    "headerless.csv": lambda f: _text(f, False),
    "u.data": lambda f: _text(f, False, sep="\t"),
    "ratings.dat": lambda f: _text(f, False, sep="\t").replace("\t", "::"),
    "ratings.csv": lambda f: _text(f, ["userId", "movieId", "rating", "timestamp"]),
    "spaces.txt": lambda f: _text(f, False, sep=" ").replace(" ", "  "),
    "bars.txt": lambda f: _text(f, sep="|"),
    "padded.csv": lambda f: _text(f, quoting=csv.QUOTE_NONNUMERIC).replace(",", ", "),
    "trailing.csv": lambda f: _text(f, False).replace("\n", ",\n"),
    "shuffled[1].csv": lambda f: _text(
        f.assign(genres="a|b|c|d|e|f|g", note='Two\nlines, "quoted"').iloc[:, ::-1],
        ["Note", "Genres", "TIME", "Stars", "product_id", "customer_id"],
    ),
    "indexed.csv": lambda f: f.to_csv(),
    "log.inter": lambda f: _text(
        f, ["user_id:token", "item_id:token", "rating:float", "timestamp:float"], sep="\t"
    ),
    "BX-Book-Ratings.csv": lambda f: _text(
        f, ["User-ID", "ISBN", "Book-Rating", "Time"], sep=";", quoting=csv.QUOTE_ALL
    ),
    "unicode.txt": lambda f: _text(f, sep="\t").encode("utf-16"),
    "log.csv.gz": lambda f: gzip.compress(_text(f).encode()),
    "log.csv.xz": lambda f: lzma.compress(_text(f).encode()),
    "time-first.tsv": lambda f: _text(f.iloc[:, [0, 1, 3, 2]], False, sep="\t"),
    "stray-byte.csv": lambda f: (
        _text(f.assign(note="~"), [*ROLES, "note"]).encode().replace(b"~", b"\xff", 1)
    ),
    "titled.csv": lambda f: "Ratings\nExported on 1 May, 2024\n\n" + _text(f),
    "hinted.csv": lambda f: "sep=;\n" + _text(f, sep=";"),
    "german.csv": _german,
    "line-ends.csv": _mixed_line_ends,
    "iso.csv": lambda f: _text(_dates(f, "%Y-%m-%dT%H:%M:%S")),
    "zoned.csv": lambda f: _text(_dates(f, "%Y-%m-%d %H:%M:%S+02:00", hours=2)),
    "utc.csv": lambda f: _text(_dates(f, "%Y-%m-%d %H:%M:%S UTC")),
    "us.csv": lambda f: _text(_dates(f, "%m/%d/%y %I:%M:%S %p")),
    "words.csv": lambda f: _text(_dates(f, "%a, %d %b %Y %H:%M:%S GMT")),
    "digits.csv": lambda f: _text(_dates(f, "%Y%m%d%H%M%S")),
    "log.jsonl": lambda f: f.to_json(orient="records", lines=True),
    "log.jsonl.gz": lambda f: gzip.compress(f.to_json(orient="records", lines=True).encode()),
    "log.json": lambda f: f.rename(columns={"user": "reviewerID"}).to_json(orient="records"),
}
WRITERS = {
    "log.xlsx": _workbook,
    "log.csv.zip": lambda f, path: f.to_csv(path, index=False),
    "log.feather": lambda f, path: f.to_feather(path),
    "folder": _parquet_folder,
    "part-*.csv": _parts,
    "log.parquet": lambda f, path: _dates(f, None).to_parquet(path),
    "categories.parquet": lambda f, p: (
        f.astype({"item": "category"}).set_index("user").to_parquet(p)
    ),
}
NAMES = [*TEXTS, *WRITERS]


def save(frame, name):
    if name in WRITERS:
        WRITERS[name](frame, name)
    else:
        content = TEXTS[name](frame)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name
