"""What `genet train` does with the gate's verdict, as an operator sees it."""

from dataclasses import replace

import polars as pl
import pytest

from genet_core.registry.versions import Versions
from tests import synthetic
from tests.cli.running import BRIEFLY, genet, run
from tests.publishing import publish
from tests.service.processes import Service, until

REFUSED = "genet_newest_version_refused"


@pytest.fixture
def versions(shop_model, tmp_path):
    publish(shop_model, tmp_path / "models")
    return Versions(tmp_path / "models")


def retrained(versions, events, folder, *options):
    data = synthetic.write(replace(synthetic.shop(), events=events), folder / "data")
    return run("train", data, "--models", versions.location, *BRIEFLY, *options)


def newest_line(versions):
    return genet("models", "list", "--models", versions.location).splitlines()[-1]


def test_a_cut_file_is_refused_until_someone_promotes_it(versions, tmp_path):
    events, current = synthetic.shop().events, versions.current()
    with Service(tmp_path / "models") as service:
        assert service.metric(REFUSED) == 0
        done = retrained(versions, events[:300], tmp_path)
        refused, change = versions.ids()[-1], f"events fell from {len(events):,} to 300"
        assert (done.returncode, versions.current()) == (3, current)
        assert change in done.stderr
        assert f"refused against {current}: distinct {change}" in newest_line(versions)
        until(lambda: service.metric(REFUSED) == 1)
        assert service.post("/recommend")["model_version"] == current

        genet(*done.stderr.partition("To serve it anyway: genet ")[2].split())
        assert versions.current() == refused
        assert "promoted anyway" in newest_line(versions)
        until(lambda: service.metric(REFUSED) == 0)


def test_permuted_item_ids_are_refused(versions, tmp_path):
    shop, current = synthetic.shop(), versions.current()
    ids = shop.items["item_id"]
    events = shop.events.with_columns(pl.col("item_id").replace(ids, ids.shuffle(0)))
    done = retrained(versions, events, tmp_path)
    assert (done.returncode, versions.current()) == (3, current)
    assert "events of the current version are missing" in done.stderr
    assert f"Version {current} stays current." in done.stderr


def test_no_promote_keeps_an_accepted_version_waiting(versions, tmp_path):
    current = versions.current()
    done = retrained(versions, synthetic.shop().events, tmp_path, "--no-promote")
    assert (done.returncode, versions.current(), versions.refused()) == (0, current, None)
    assert f"genet models promote {versions.ids()[-1]}" in done.stdout
    assert f"accepted against {current}, not promoted" in newest_line(versions)
