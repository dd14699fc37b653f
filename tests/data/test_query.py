"""A table as a query, on SQLite and on a real PostgreSQL."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import closing, suppress
from pathlib import Path

import psycopg
import pytest

from genet_core.errors import DataError

PASSWORD = "tiger7lily"
ORDERS = """
    CREATE TABLE orders (buyer integer, sku text, placed timestamp, stars real);
    INSERT INTO orders VALUES (1, '007', '2021-03-04 10:15:00', 4.5), (2, '5%:a', NULL, 3);
"""


@pytest.fixture(scope="module")
def postgres():
    """The URL of a server that listens on a socket alone, and asks for a password."""
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        Path(home, "password").write_text(PASSWORD)
        if user:
            shutil.chown(home, user)
        run = {"user": user, "cwd": home, "stdout": subprocess.DEVNULL}
        options = ["-U", "shop", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "-N"]
        subprocess.run([initdb, *options, "--no-locale", "data"], check=True, **run)
        program = Path(initdb).resolve().with_name("postgres")
        with subprocess.Popen([program, "-D", "data", "-k", home, "-h", ""], **run) as server:
            try:
                url = f"postgresql://shop:{PASSWORD}@/postgres?host={home}"
                with connected(url) as connection:
                    connection.execute(ORDERS)
                yield url
            finally:
                server.terminate()


def connected(url):
    for _ in range(300):
        with suppress(psycopg.OperationalError):
            return psycopg.connect(url)
        time.sleep(0.1)
    pytest.fail("PostgreSQL did not start")


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.executescript(ORDERS)
    return f"sqlite:///{tmp_path}/shop.db"


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def query(reading, monkeypatch):
    def run(url, sql, table="interactions"):
        monkeypatch.setenv("GENET_DATABASE_URL", url)
        return reading(genet_toml=f"{table}.query = '''{sql}\n'''")

    return run


def test_a_query_is_read_as_a_file_is(query, database):
    sql = """SELECT buyer AS customer_id, sku, placed AS date, stars FROM orders
        WHERE sku LIKE '%' OR sku = ' :name' ORDER BY buyer; -- all of them"""
    result = query(database, sql)
    assert result.dataset.events.select("user_id", "item_id", "timestamp", "rating").rows() == [
        ("1", "007", 1614852900.0, 4.5),
        ("2", "5%:a", None, 3.0),
    ]
    assert PASSWORD not in repr(result)


def test_the_types_of_postgresql(query, postgres):
    sql = """SELECT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid AS item_id,
        7::numeric(38,9) AS brand, ARRAY['Wool', 'Red'] AS tags, true AS fresh,
        9.5::money AS price, '2021-03-26 00:00+05:30'::timestamptz AS added,
        'NaN'::float AS weight"""
    items = query(postgres.replace("postgresql:", "postgres:"), sql, "items").dataset.items
    assert items.row(0)[:5] == (
        "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        ["7"],
        ["Wool", "Red"],
        ["true"],
        9.5,
    )
    assert (items["added"].dt.epoch("s")[0], items["weight"][0]) == (1616697000, None)


def test_a_column_of_sqlite_may_change_its_type_late(query, sqlite):
    sql = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30000)
        SELECT 'u' AS user_id, CASE i WHEN 30000 THEN '007' WHEN 29999 THEN 5.0 ELSE i END AS sku
        FROM n"""
    assert query(sqlite, sql).dataset.events["item_id"][-3:].to_list() == ["29998", "5", "007"]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM orders RETURNING buyer AS user_id, sku",
        "WITH gone AS (DELETE FROM orders RETURNING *) SELECT buyer AS user_id, sku FROM gone",
        "SELECT 1; COMMIT; DELETE FROM orders; COMMIT",
        "DROP TABLE orders",
    ],
)
def test_a_query_cannot_write(query, database, sql):
    with pytest.raises(DataError, match=r"interactions\.query failed"):
        query(database, sql)
    assert len(query(database, "SELECT buyer AS user_id, sku FROM orders").dataset.events) == 2


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT * FROM missing", "failed on the database in GENET_DATABASE_URL: .*missing"),
        ("SELECT buyer AS user_id, NULLIF(sku, '5%:a') AS sku FROM orders", "row 2: no item_id"),
        ("SELECT buyer AS user_id, sku FROM orders WHERE buyer = 3", "holds no events"),
        ("SELECT buyer AS user_id, sku, sku FROM orders", "two columns named 'sku'"),
    ],
)
def test_a_fault_is_named(query, database, sql, message):
    with pytest.raises(DataError, match=message):
        query(database, sql)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (PASSWORD, f"not{PASSWORD}"),
        ("/postgres?", f"/{PASSWORD}?"),
        (f"{PASSWORD}@", f"x@:{PASSWORD}@"),
        ("postgresql://", "postgresql:/"),
        ("postgresql://", "unheard://"),
        ("?host", f"?sslmode={PASSWORD}&host"),
    ],
)
def test_no_error_shows_the_password(query, postgres, right, wrong):
    with pytest.raises(DataError, match="GENET_DATABASE_URL") as caught:
        query(postgres.replace(right, wrong), "SELECT 1")
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


def test_a_url_in_the_settings_is_refused_and_not_shown(reading):
    toml = f"interactions.url_variable = 'postgresql://shop:{PASSWORD}@/shop'"
    with pytest.raises(DataError, match="url_variable") as caught:
        reading(genet_toml=toml)
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))


def test_a_setting_names_the_variable(reading, sqlite, monkeypatch):
    toml = "items = { query = 'SELECT sku FROM orders', url_variable = 'CATALOGUE' }"
    with pytest.raises(DataError, match="in the variable CATALOGUE"):
        reading(genet_toml=toml)
    monkeypatch.setenv("CATALOGUE", sqlite)
    assert reading(genet_toml=toml).dataset.items["item_id"].to_list() == ["007", "5%:a"]


def test_a_missing_sqlite_file_is_not_created(query, tmp_path):
    with pytest.raises(DataError, match="no such file"):
        query(f"sqlite:///{tmp_path}/gone.db", "SELECT 1")
    assert not (tmp_path / "gone.db").exists()


def test_a_missing_extra_is_named(query, sqlite, monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)
    with pytest.raises(DataError, match=r"needs sqlalchemy.*`sql` extra"):
        query(sqlite, "SELECT 1")
