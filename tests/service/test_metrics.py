from concurrent.futures import ThreadPoolExecutor


def test_every_scrape_totals_all_workers(service):
    def total():
        return service.metric("genet_requests_total", route="/similar", status="200")

    def ask(_):
        service.http.post("/similar", json={"item_id": "i1"}, headers={"connection": "close"})

    before = total()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ask, range(100)))
        assert set(pool.map(lambda _: total(), range(8))) == {before + 100}
    assert service.metric("genet_request_seconds_count", route="/similar") >= 100
    for stage in ("queue", "store", "score"):
        assert service.metric("genet_stage_seconds_sum", stage=stage) > 0


def test_gauges_show_the_version_its_age_and_the_backlog(service, fresh):
    version = service.http.get("/model").json()["version"]
    assert service.metric("genet_model_workers", model_version=version) == 2
    assert 0 < service.metric("genet_model_age_seconds") < 3600
    before = service.metric("genet_event_backlog")
    service.add(fresh(), "i1", "i2")
    assert service.metric("genet_event_backlog") == before + 2


def test_clicks_count_once_by_route_and_version(service, fresh):
    name = fresh()
    reply = service.post("/sequence/next", user_id=name)
    labels = {"route": "/sequence/next", "model_version": reply["model_version"]}
    before = service.metric("genet_clicks_total", **labels)
    for _ in range(2):
        service.add(name, "i1", event_id="e", recommendation_id=reply["recommendation_id"])
    assert service.metric("genet_clicks_total", **labels) == before + 1
    assert service.metric("genet_lists_total", source="popular", **labels) >= 1


def test_metrics_hold_nothing_that_a_caller_chose(service, fresh):
    word = fresh()
    for made_up in (word, f"next.{word}.0"):
        service.add(word, word, recommendation_id=made_up, event_type=word)
    for path in (f"/users/{word}", f"/items/{word}", f"/{word}", f"/console/{word}"):
        service.http.get(path)
    assert word not in service.http.get("/metrics").text
    assert service.metric("genet_clicks_total", model_version="other") >= 2


def test_the_model_route_describes_the_version(service):
    described = service.http.get("/model").json()
    assert (described["item_kinds"]["price"], described["evaluation"]) == ("number", None)
    assert service.http.get(f"/users/{described['sample_users'][0]}").json()["trained"]
    assert service.http.get(f"/items/{described['sample_items'][0]}").is_success
    (report := service.models / "evaluation.json").write_text('{"ndcg": 0.5}')
    assert service.http.get("/model").json()["evaluation"] == {"ndcg": 0.5}
    report.unlink()
