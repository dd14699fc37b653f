import csv

import polars as pl
import pytest

from genet_cli.export_tables import write

IDS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "'quoted", 'a,"b"\nc', "007"]


def parts():
    return (pl.DataFrame({"id": [id_], "score": [-1.5]}) for id_ in IDS)


def test_csv_starts_no_formula_and_parquet_keeps_ids_as_they_are(tmp_path):
    write(parts(), tmp_path / "lists.parquet")
    assert pl.read_parquet(tmp_path / "lists.parquet")["id"].to_list() == IDS
    write(parts(), tmp_path / "lists.csv")
    with (tmp_path / "lists.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["id"] for row in rows] == [f"'{id_}" for id_ in IDS[:-2]] + IDS[-2:]
    assert {row["score"] for row in rows} == {"-1.5"}


def test_a_failed_export_leaves_the_earlier_file(tmp_path):
    def failing():
        yield from parts()
        raise OSError("the store went away")

    (tmp_path / "lists.csv").write_text("earlier")
    with pytest.raises(OSError, match="went away"):
        write(failing(), tmp_path / "lists.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
