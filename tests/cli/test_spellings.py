"""Every spelling of a log, through every command that reads files."""

from pathlib import Path

import pandas as pd
import pytest

import pda_plugins as pda
from tests import spellings

FRAME = pda.generate_log(30, 40, 250).to_frame()
FRAME = FRAME.assign(user="é" + FRAME.user.astype(str), rating=FRAME.index % 9 / 2 + 1)
FRAME = FRAME[spellings.ROLES]


def outputs(cli, name):
    spellings.save(FRAME, name)
    Path("study.yaml").write_text(f"{{data: '{name}', models: DecayPop, split: last}}")
    cli("fit", name, "-m", "Adjusted(MostPop)", "--out", "model.pda")
    cli("recommend", "model.pda", "--counts", name, "--out", "lists.csv")
    cli("run", "study.yaml", "--out", f"{name}-out", "--workers", 1, "--no-report")
    return [
        Path("lists.csv").read_text(),
        pd.read_csv(f"{name}-out/results.csv").value.to_string(),
        cli("describe", name, "--json").out,
        cli("audit", "lists.csv", "--train", name, "--json").out,
        cli("compare", name, "-m", "MostRecent", "--stages", 3, "--json").out.replace(name, ""),
    ]


EXPECTED = []


@pytest.mark.parametrize("name", spellings.NAMES[1:])
def test_every_command_gives_the_plain_files_result(cli, name):
    if not EXPECTED:
        EXPECTED.extend(outputs(cli, spellings.NAMES[0]))
    assert outputs(cli, name) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lists.csv", "\ufeffTop 2;;\r\nUser;Item;Score\r\né1;3;0,25\r\né1;4;0,5\r\n"),
        (
            "lists.jsonl",
            '{"userId":"é1","item":3,"rank":2}\n{"userId":"é1","item":4,"rank":1}',
        ),
        ("lists.txt", "é1;4;1,0\né1;3;2,0\n"),
    ],
)
def test_lists_are_read_as_logs_are(cli, name, content):
    Path(name).write_text(content, "utf-8")
    Path("train.csv").write_text("user,item\né1,9\nb,3\nb,4\n", "utf-8-sig")
    Path("test.csv").write_text("user,item\né1,4\n", "utf-16")
    printed = cli("audit", name, "--train", "train.csv", "--test", "test.csv", "-k", 1, "--json")
    assert '"Recall@1": 1.0' in printed.out and "item = column" in printed.err
