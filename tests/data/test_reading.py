import csv
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow.parquet import write_table

import pda_plugins as pda
from pda_plugins.data.writing import to_csv, write_csv
from tests import spellings

EXPECTED = {
    "user": ["007", "7", "NA", "Zoë"],
    "item": ["9223372036854775809", "a", "a", "null"],
    "rating": [4.5, 3.0, 1.0, 2.0],
    "timestamp": [1700000000, 1700000060, 1700086400, 1701388800],
}
HEADER = "user,item,rating,timestamp\n"


def read(text, name="log.csv", **options):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return pda.read_interactions(name, **options).to_frame()


@pytest.mark.parametrize("name", spellings.NAMES)
def test_every_spelling_gives_the_same_log(name):
    spellings.save(pd.DataFrame(EXPECTED), name)
    assert pda.read_interactions(name).to_frame().to_dict("list") == EXPECTED


CELLS = st.text("ab07é-'\",;|:# ", min_size=1, max_size=5).filter(lambda c: c == c.strip(' "'))


@given(
    st.lists(st.tuples(CELLS, CELLS, st.integers(1, 10)), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
)
def test_any_ids_survive_any_dialect(rows, separator, quoting, line_end, encoding):
    frame = pd.DataFrame(rows, columns=["user", "item", "rating"])
    text = frame.to_csv(index=False, sep=separator, quoting=quoting, lineterminator=line_end)
    stated = {"encoding": encoding} if encoding == "cp1252" else {}
    found = read(text.encode(encoding), missing_ids="keep", layout="long", **stated)
    assert found.values.tolist() == frame.values.tolist()


@settings(max_examples=150)
@given(
    st.sampled_from(["", HEADER, "user;item\n", '{"user": 1, "item": 2}\n']),
    st.text('a1,;:. \t\n\r"\\{}\0ÿ', max_size=25),
    st.sampled_from(["log.csv", "log.csv", "log.csv", "log.jsonl", "log.xlsx", "log.csv.gz"]),
)
def test_any_file_is_read_or_refused_by_name(start, rest, name):
    try:
        assert len(read((start + rest).encode("latin-1"), name))
    except pda.InputError as error:
        assert name in str(error)


def test_what_is_odd_only_far_down_a_file_is_still_read():
    rows = '"User-ID";"ISBN";"Book-Rating"\n' + '"1";"2";"0"\n' * 30_000
    text = rows + '"2";"\\"04\\"";"6"\n"3";"Éloïse";"5"\n'
    assert read(text.encode("cp1252"), encoding="cp1252").item.tolist()[-2:] == ['"04"', "Éloïse"]
    with pytest.raises(pda.InputError, match="row 30002 has 2 fields"):
        read(rows + '"2";"3"\n')


def test_lists_inside_a_cell_are_not_taken_for_fields():
    text = "1,2,5,1700000000,War\n1,3,4,1700000000,a|b|c|d|e|f|g\n2,3,4,1700000000,a|b\n"
    assert read(text).item.tolist() == ["2", "3", "3"]
    assert read("user\titem\n1\ta,b,c\n2\td,e,f\n").item.tolist() == ["a,b,c", "d,e,f"]


def test_stray_quotes_swallow_no_rows():
    text = 'user\titem\tnote\n1\t12" mix\t"open\n2\t"Al" Y\tx\n3\tb\ty\n'
    assert read(text).item.tolist() == ['12" mix', '"Al" Y', "b"]


def test_long_numbers_stay_whole_as_ids_or_are_refused():
    text = '{"user": 18446744073709551615, "item": "2020-01-01"}\n{"user": "07", "item": 7}\n'
    assert read(text, "log.jsonl").values.tolist() == [
        ["18446744073709551615", "2020-01-01"],
        ["07", "7"],
    ]
    assert read(text.splitlines()[0], "log.jsonl").user[0] == "18446744073709551615"
    frame = pd.DataFrame({"user": [7, 2**62 + 1], "item": [1, 2]})
    frame.to_excel("log.xlsx", index=False)
    for rounded in ("log.xlsx", frame.astype(float)):
        with pytest.raises(pda.InputError, match="lost digits"):
            pda.read_interactions(rounded)


def test_ids_match_across_csv_and_parquet():
    frame = pd.DataFrame({"user": [7, 2**62 + 1, 2**62 + 1], "item": [1, 2, 3]})
    frame.iloc[:2].to_parquet("train.parquet")
    pd.DataFrame({"user": [7], "item": [2]}).to_csv("test.csv", index=False)
    lists = pda.MostPop().fit("train.parquet").recommend()
    assert pda.evaluate(lists, "train.parquet", "test.csv").summary["Recall@20"] == 1


def test_parquet_text_is_text_and_its_gaps_are_gaps():
    write_table(pa.table({"user": [b"a"], "item": [2**63 - 1]}), "log.parquet")
    assert pda.read_interactions("log.parquet").to_frame().values.tolist() == [["a", 2**63 - 1]]
    for users in ([1.0, float("nan")], ["a", ""], [2**62 + 1, None]):
        write_table(pa.table({"user": users, "item": [1, 2]}), "log.parquet")
        with pytest.raises(pda.InputError, match=r"row 2, column 'user'.* is not an id"):
            pda.read_interactions("log.parquet")


def test_json_takes_records():
    assert read('{"user": 1.0, "item": 2, "tags": [3]}', "log.json").values.tolist() == [["1", "2"]]
    assert read('{"user": 1, "item": [2, 3]}', "log.json").item.tolist() == [2, 3]
    with pytest.raises(pda.InputError, match="is not one id"):
        read('{"user": [1, 2], "item": 3}', "log.json")
    with pytest.raises(pda.InputError, match="orient='records'"):
        read(pd.DataFrame(EXPECTED).to_json(), "log.json")


@pytest.mark.parametrize("text", ["ann,x\nbob,y\n", "0,1\n0,2\n"])
def test_a_first_row_that_could_be_either_is_the_users_choice(text):
    with pytest.raises(pda.InputError, match="header=True or False"):
        read(text)
    assert len(read(text, header=False)) == 2
    assert len(read(text, header=True, user=text.split(",")[0], item=2)) == 1


def test_ids_with_digits_show_whether_the_first_row_is_a_header():
    assert len(read("u1,i1\nu2,i2\n")) == 2
    assert len(read("who,what\nu1,i1\nu2,i2\n", user=1, item=2)) == 2


@given(st.lists(st.text("0019", min_size=1, max_size=20), min_size=1, max_size=8))
def test_ids_of_digits_keep_their_text_and_get_a_frames_codes(ids):
    frame = pd.DataFrame({"user": ids, "item": ids[::-1]})
    frame.to_csv("log.csv", index=False)
    ours, expected = map(pda.read_interactions, ("log.csv", frame))
    assert ours.user_ids.equals(expected.user_ids) and ours.to_frame().equals(frame)


def test_a_column_with_gaps_can_be_left_out():
    assert list(read(HEADER + "a,x,,1\n", rating="none")) == ["user", "item", "timestamp"]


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


def test_an_empty_column_keeps_its_position():
    assert read("a,x,,5,1700000000\n", rating=4).values.tolist() == [["a", "x", 5, 1700000000]]


def test_a_frames_numbered_columns_are_taken_by_their_labels():
    log = pda.read_interactions(pd.DataFrame([["row", "a", "x"]]), user=1, item=2)
    assert log.to_frame().values.tolist() == [["a", "x"]]


def test_an_unnamed_third_column_is_a_rating_or_a_time_by_its_size():
    assert list(read("1,2,5\n1,3,4\n")) == ["user", "item", "rating"]
    assert list(read("1,2,1700000000\n1,3,1700000001\n")) == ["user", "item", "timestamp"]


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
        (HEADER + "a,x,1,1\nb,y\nc,z,1,1\n", "row 3 has 2 fields, and most rows have 4"),
        (HEADER + "a,x,1,1\nb,y,4,5,1\n" + "c,z,1,1\n", "row 3 has 5 fields"),
        ("1\n1,2,3\n1,3,3\n", "row 1 has 1 fields"),
        ("1,,\n1,2,3\n1,3,3\n", "row 1, column '2': an empty value"),
        ("Title\n\n" + HEADER + "  \n\na,x,,1\n", "row 6, column 'rating'.*--rating none"),
        ("user,item\na,x\nuser,item\nb,y\n", "row 3.*repeats the header"),
        ("user,item\n1.23457E+18,x\n", "lost digits"),
        ('user,item,time\na,x,"1,234"\n', "thousands mark"),
        ("0,1,2\n5,6,4\n5,7,3\n", "pandas' numbers for the columns"),
        ("user;item;time\n1;2;1,7E+12\n", "a time that lost digits"),
        (b"PK\3\4\0\0", "is not text"),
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


def test_formulas_stay_text_in_csv():
    frame = pd.DataFrame({"item": ["=1+1", "-5", "@x", "-a"], "score": [-1.5, 1, 2, 3]})
    assert to_csv(frame).split()[1:] == ["'=1+1,-1.5", "-5,1.0", "'@x,2.0", "'-a,3.0"]


@given(st.lists(st.text("ab07=-+'@,;\"", min_size=1), min_size=1))
def test_any_ids_survive_writing_and_reading_lists(ids):
    lists = pd.DataFrame({"user": "u", "item": ids, "rank": range(1, len(ids) + 1)})
    write_csv(lists, Path("lists.csv"))
    assert pda.read_lists("lists.csv")["item"].tolist() == ids
