import gzip
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pda_plugins as pda
from pda_plugins.data.writing import to_csv, write_csv

EXPECTED = {
    "user": ["007", "7", "NA"],
    "item": ["9223372036854775809", "a", "a"],
    "rating": [4.5, 3.0, 1.0],
    "timestamp": [1700000000, 1700000060, 1700086400],
}
BODY = "007,9223372036854775809,4.5,1700000000\n7,a,3,1700000060\nNA,a,1,1700086400\n"
HEADER = "user,item,rating,timestamp\n"


def read(text, name="log.csv", **options):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return pda.read_interactions(name, **options).to_frame()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("log.csv", HEADER + BODY),
        ("log.csv", BODY),
        ("log.tsv", (HEADER + BODY).replace(",", "\t")),
        ("log.dat", BODY.replace(",", "::")),
        ("log.txt", BODY.replace(",", " ")),
        ("log.csv", (HEADER + BODY).replace(",", ";")),
        ("log.csv", "\ufeff" + (HEADER + BODY).replace("\n", "\r\n")),
        ("log.csv", "userId,movieId,Rating,TimeStamp\n" + BODY),
        ("log[1].csv", HEADER + BODY + "\n,,,\n"),
        ("log.csv", (HEADER + BODY).replace(",", ", ")),
        ("log.csv.gz", gzip.compress((HEADER + BODY).encode(), mtime=0)),
        (
            "log.inter",
            ("user_id:token,item_id:token,rating:float,timestamp:float\n" + BODY).replace(
                ",", "\t"
            ),
        ),
    ],
)
def test_every_spelling_gives_the_same_log(name, text):
    assert read(text, name).to_dict("list") == EXPECTED


def test_parquet_and_frames_keep_their_id_types():
    frame = pd.DataFrame({"item_id": [2**63 - 1, 5], "user": ["007", "7"]})
    frame.to_parquet("log.parquet")
    for source in (frame, "log.parquet"):
        back = pda.read_interactions(source).to_frame()
        assert back.to_dict("list") == {"user": ["007", "7"], "item": [2**63 - 1, 5]}


def test_ids_that_were_saved_as_floats_are_whole_again():
    assert read("user,item\n1.0,1.0\n2.0,1.5\n").values.tolist() == [["1", "1.0"], ["2", "1.5"]]


def test_columns_can_be_named_or_numbered():
    text = "when,what,who\n5,x,a\n6,y,b\n"
    expected = {"user": ["a", "b"], "item": ["x", "y"], "timestamp": [5, 6]}
    assert read(text, user="who", item="what", timestamp="when").to_dict("list") == expected
    assert read(text, user=3, item=2, timestamp=1).to_dict("list") == expected


def test_a_frames_numbered_columns_are_taken_by_their_labels():
    log = pda.read_interactions(pd.DataFrame([["row", "a", "x"]]), user=1, item=2)
    assert log.to_frame().values.tolist() == [["a", "x"]]


def test_an_unnamed_third_column_is_a_rating_or_a_time_by_its_size():
    assert list(read("1,2,5\n1,3,4\n")) == ["user", "item", "rating"]
    assert list(read("1,2,1700000000\n1,3,1700000001\n")) == ["user", "item", "timestamp"]


def test_dates_become_utc_seconds():
    text = "user,item,date\na,x,1970-01-02\nb,x,1970-01-02T02:00:00+01:00\n"
    assert read(text).timestamp.tolist() == [86_400, 90_000]
    spelled = read("user,item,date\na,x,02/01/1970\n", time_format="%d/%m/%Y")
    assert spelled.timestamp.tolist() == [86_400]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no rows"),
        (HEADER, "has no rows"),
        (HEADER + "a,x,good,1\n", "row 2, column 'rating': 'good' is not a number"),
        (HEADER + "a,x,1,1\n,y,1,2\n", "row 3, column 'user': an empty value is not an id"),
        (HEADER + "a,x,1,1\nb,y,1,\n", "row 3, column 'timestamp'"),
        ("user,item,date\na,x,01/02/2024\n", "time_format"),
        ("who,what\n1,2\n1,3\n", "has no user column. Its columns are: who, what"),
        ("user,user_id,item\n1,2,3\n", "could be 'user' or 'user_id'"),
        (HEADER + "a,x,1,1\nb,y\nc,z,1,1\n", "row 3 has 2 fields, and the first row has 4"),
    ],
)
def test_bad_files_say_why(text, message):
    with pytest.raises(pda.InputError, match=message):
        read(text)


def test_missing_and_damaged_files_are_named():
    with pytest.raises(pda.InputError, match=r"nothing\.csv: there is no such file"):
        pda.read_interactions("nothing.csv")
    with pytest.raises(pda.InputError, match=r"log\.parquet cannot be read"):
        read("not parquet", "log.parquet")


def test_a_headerless_list_file_has_ranks_or_scores():
    Path("ranks.tsv").write_text("1\t5\t1\n1\t6\t2\n2\t5\t1\n")
    Path("scores.tsv").write_text("1\t5\t2\n1\t6\t1\n2\t5\t1\n")
    assert list(pda.read_lists("ranks.tsv")) == ["user", "item", "rank"]
    assert list(pda.read_lists("scores.tsv")) == ["user", "item", "score"]


def test_formulas_stay_text_in_csv():
    frame = pd.DataFrame({"item": ["=1+1", "-5", "@x", "-a"], "score": [-1.5, 1, 2, 3]})
    assert to_csv(frame).split()[1:] == ["'=1+1,-1.5", "-5,1.0", "'@x,2.0", "'-a,3.0"]


@given(st.lists(st.text("ab07=-+'@,;\"", min_size=1), min_size=1))
def test_any_ids_survive_writing_and_reading_lists(ids):
    lists = pd.DataFrame({"user": "u", "item": ids, "rank": range(1, len(ids) + 1)})
    write_csv(lists, Path("lists.csv"))
    assert pda.read_lists("lists.csv")["item"].tolist() == ids
