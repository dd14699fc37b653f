"""Workers follow the current version under load, and refuse a bad one."""

import json
import shutil
import time
from contextlib import closing

import numpy as np
import pytest

from genet_core.registry.manifest import checksums
from genet_core.registry.versions import Pointer, Versions
from genet_service.archive.archiving import archive
from genet_service.archive.opening import open_served
from tests.publishing import publish
from tests.service.load import repeating
from tests.service.processes import PATIENT, Service, until

FOLLOW = 3 * 5  # the promise in seconds, with room for a busy test machine
ITEMS = [f"i{n}" for n in range(35)]


@pytest.fixture(scope="module")
def service(new_service):
    with new_service("--workers", "2", *PATIENT) as service:
        yield service


def followed(service, version, workers=2):
    started = time.monotonic()
    until(lambda: service.metric("genet_model_workers", model_version=version) == workers, FOLLOW)
    print(f"every worker followed after {time.monotonic() - started:.2f} s")


def point_at(models, version):
    """Make a version current without the checks of `promote`, as a careless copy would."""
    versions = Versions(models)
    promoted = (*versions.earlier(), versions.current(), version)
    versions.storage.write("current.json", Pointer(promoted=promoted).encode())


def test_a_swap_under_load_keeps_sessions_cursors_and_the_catalogue(service, shop_model, fresh):
    name, session, sent = fresh(), fresh(), []
    service.post("/items", items=[{"item_id": "i200", "hidden": True}, {"item_id": "posted"}])

    def click(n):
        service.post("/sequence/next", session_id=session, item_id=f"i{n % 100}")
        sent.append(f"i{n % 100}")

    def ask(_):
        assert service.ids(user_id="u1", candidates=["i200", "posted"]) == ["posted"]

    paged, cursor = [], None
    with repeating(click, ask):
        for _ in range(4):
            page = service.post("/recommend", candidates=ITEMS, paginate=True, cursor=cursor)
            paged += [item["item_id"] for item in page["items"]]
            if cursor := page["next_cursor"]:
                followed(service, version := publish(shop_model, service.models))
    assert (sorted(paged), page["model_version"]) == (sorted(ITEMS), version)
    service.post("/sequence/next", user_id=name, session_id=session)
    assert service.history(name) == sent


def test_absorbed_events_are_not_passed_again_until_a_rollback(service, shop_model, fresh):
    """The copy claims events that it never learnt, so those that it skips are plain to see."""
    service.add(name := fresh(), "i1", "i2")
    service.http.delete("/users/u7").raise_for_status()
    service.add("u7", "i3")
    with closing(open_served(Versions(service.models), None, None)) as keeper:
        absorbed = archive(keeper).absorbed(())
    service.add(name, "i4")
    followed(service, publish(shop_model, service.models, absorbed=absorbed))
    assert (service.history(name), service.history("u7")) == (["i4"], ["i3"])
    followed(service, Versions(service.models).rollback())
    assert (service.history(name), service.history("u7")) == (["i1", "i2", "i4"], ["i3"])


def truncated(folder):
    path = max(folder.glob("*.npy"), key=lambda path: path.stat().st_size)
    path.write_bytes(path.read_bytes()[:1000])


def half_written(folder):
    (folder / "manifest.json").unlink()


def newer_format(folder):
    edit_manifest(folder, format=99)


def not_a_number(folder):
    np.save(folder / "records.npy", np.load(folder / "records.npy") * np.nan)
    sums = checksums(folder)
    edit_manifest(folder, checksums={n: sums[n] for n in sums.keys() - {"manifest.json"}})


def edit_manifest(folder, **fields):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


@pytest.mark.parametrize("damage", [truncated, half_written, newer_format, not_a_number])
def test_a_bad_version_is_refused_and_the_old_one_serves(service, shop_model, damage):
    serving = service.post("/recommend")["model_version"]
    failures = service.metric("genet_model_load_failures_total")
    damage(service.models / "versions" / (bad := publish(shop_model, service.models, False)))

    def ask(_):
        assert service.post("/recommend", user_id="u1")["model_version"] == serving

    with repeating(ask):
        point_at(service.models, bad)
        until(lambda: service.log.read_text().count(f"refused version {bad}") >= 2, FOLLOW)
    assert service.metric("genet_model_load_failures_total") >= failures + 2


def test_a_start_falls_back_to_an_earlier_version_or_fails_plainly(models, shop_model):
    good = Versions(models).current()
    truncated(models / "versions" / publish(shop_model, models))
    with Service(models) as service:
        assert service.post("/recommend")["model_version"] == good
    shutil.rmtree(models / "versions" / good)
    service = Service(models, "--workers", "2").launch()
    try:
        assert service.process.wait(60) != 0
    finally:
        service.kill()
    assert "fails its checksum" in service.log.read_text()
    assert "Traceback" not in service.log.read_text()


def test_memory_levels_off_over_users_and_reloads(models, shop_model):
    versions = [Versions(models).current(), publish(shop_model, models)]
    with Service(models, *PATIENT) as service:
        (worker,), sizes = service.workers(), []
        for turn in range(20):
            for start in range(2500 * turn, 2500 * (turn + 1), 500):
                events = [{"user_id": n, "item_id": "i1"} for n in range(start, start + 500)]
                service.post("/events", events=events)
                service.post("/sequence/next", user_id=start)
            Versions(models).promote(versions[turn % 2])
            followed(service, versions[turn % 2], workers=1)
            sizes.append(worker.memory_info().rss)
    print("MiB after each reload:", *(size >> 20 for size in sizes))
    assert max(sizes[10:]) - max(sizes[:10]) < 10 * 2**20
