"""Where a log can come from, and how its bytes become text."""

import os
import threading
import zipfile
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import pda_plugins as pda
from pda_plugins.study.planning import Plan

FRAME = pd.DataFrame({"user": list("aabbc"), "item": [1, 2, 1, 3, 1], "rating": [5.0, 4, 3, 2, 1]})
TABLES = {
    "arrow": pa.table,
    "batches": lambda frame: pa.table(frame).to_reader(),
    "polars": pl.from_pandas,
    "categories": lambda frame: pl.from_pandas(frame).cast({"user": pl.Categorical}),
    "indexed": lambda frame: frame.set_index("user"),
}


def rows(source, **options):
    return pda.read_interactions(source, **options).to_frame().values.tolist()


def plan(log, **keys):
    return Plan({"data": {"log": log, **keys}, "models": "MostPop", "split": "random"})


def pipe(name, content):
    os.mkfifo(name)
    threading.Thread(target=Path(name).write_bytes, args=[content], daemon=True).start()
    return name


@pytest.mark.parametrize("convert", TABLES.values(), ids=TABLES)
def test_other_libraries_tables_are_taken_everywhere(convert):
    assert rows(convert(FRAME)) == FRAME.values.tolist()
    model = pda.MostPop().fit(convert(FRAME))
    assert model.predict(convert(FRAME)).tolist() == model.predict(FRAME).tolist()
    lists = model.recommend()
    ours = pda.evaluate(convert(lists), FRAME, popularity=convert(FRAME)).summary
    assert ours == pytest.approx(pda.evaluate(lists, FRAME, popularity=FRAME).summary, nan_ok=True)
    study = plan(convert(FRAME))
    assert len(study.datasets["data"].log) == 5
    assert study.fingerprint == plan(convert(FRAME)).fingerprint
    assert study.fingerprint != plan(convert(FRAME.assign(user=list("aabbd")))).fingerprint


def test_a_sparse_matrix_is_users_by_items_and_a_stored_zero_is_no_row():
    matrix = sparse.csr_array(([5, 0, 3], ([0, 0, 2], [1, 2, 0])))
    assert rows(matrix) == [[0, 1, 5], [2, 0, 3]]
    assert plan(matrix).fingerprint != plan(matrix * 2).fingerprint


def test_a_folders_partitions_are_columns_and_part_of_its_identity():
    FRAME.to_parquet("log", partition_cols=["user"])
    assert rows("log") == FRAME.values.tolist()
    before = plan("log").fingerprint
    Path("log/user=c").rename("log/user=d")
    assert plan("log").fingerprint != before
    Path("log/items.csv").touch()
    with pytest.raises(pda.InputError, match="not one of Parquet files alone"):
        rows("log")


def test_several_files_are_one_log_and_a_fault_names_its_file():
    Path("a.csv").write_text("user,item\n1,x\n")
    Path("b.csv").write_text("user,item\n2,y\n")
    assert rows(["a.csv", "b.csv"]) == rows("*.csv") == [["1", "x"], ["2", "y"]]
    before = [plan(log).fingerprint for log in ("*.csv", ["a.csv", "b.csv"])]
    Path("b.csv").write_text("user,item\n2,y\n3,\n")
    assert not {plan(log).fingerprint for log in ("*.csv", ["a.csv", "b.csv"])} & {*before}
    with pytest.raises(pda.InputError, match=r"b\.csv, row 3"):
        rows("*.csv")
    Path("b.csv").write_text("user,item,rating\n2,y,5\n")
    with pytest.raises(pda.InputError, match="do not have the same columns"):
        rows("*.csv")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_once():
    text = FRAME.assign(fold=[0, 1, 0, 2, 0]).to_csv(index=False).encode()
    Path("file").write_bytes(text)
    assert len(pda.column_folds(pipe("folds", text), "fold")) == 2
    assert rows(pipe("parquet", FRAME.to_parquet())) == FRAME.values.tolist()
    study = plan(pipe("log", text))
    assert study.identities["log"] == plan("file").identities["file"]
    assert len(study.datasets["log"].log) == 5


def test_an_archive_of_several_files_is_not_guessed_at():
    with zipfile.ZipFile("all.zip", "w") as archive:
        for name in ("ratings.csv", "tags.csv"):
            archive.writestr(name, "user,item\n1,2\n")
    with pytest.raises(pda.InputError, match=r"'ratings\.csv', 'tags\.csv'"):
        rows("all.zip")


def test_of_two_sheets_with_logs_the_user_chooses():
    with pd.ExcelWriter("log.xlsx") as book:
        FRAME.to_excel(book, sheet_name="train", index=False)
        FRAME[:1].to_excel(book, sheet_name="test", index=False)
    with pytest.raises(pda.InputError, match=r"'train', 'test'.*--sheet"):
        rows("log.xlsx")
    assert rows("log.xlsx", sheet="test") == [["a", "1", 5]]


def test_text_is_never_garbled(cli):
    text = "user,item\n1,Идиот\n2,Бесы\n"
    Path("log.csv").write_text(text, "cp1251")
    assert "--encoding" in cli("describe", "log.csv", status=2).err
    assert rows("log.csv", encoding="cp1251") == [["1", "Идиот"], ["2", "Бесы"]]
    cli("fit", "log.csv", "-m", "MostPop", "--encoding", "cp1251", "--out", "model.pda")
    assert "1,Бесы" in cli("recommend", "model.pda").out
    Path("log.csv").write_bytes(text.encode() + b"3,\xff\n")
    with pytest.raises(pda.InputError, match=r"row 4.*Rows like it: 1\."):
        rows("log.csv")


@pytest.mark.parametrize(
    ("source", "option"),
    [
        (FRAME, {"encoding": "cp1251"}),
        (FRAME, {"time_format": "%Y"}),
        (FRAME[["user", "item"]], {"min_train_rating": 3}),
        (pda.read_interactions(FRAME), {"rating": "none"}),
        ("log.parquet", {"header": False}),
        ("log.parquet", {"sheet": "Log"}),
    ],
)
def test_an_option_that_cannot_apply_is_refused(source, option):
    FRAME.to_parquet("log.parquet")
    with pytest.raises(pda.InputError, match=next(iter(option))):
        rows(source, **option)
