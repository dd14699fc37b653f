import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genet_core.errors import RequestError
from genet_service.handlers.cursors import Cursor
from genet_service.schemas import RecommendRequest, SimilarRequest
from tests.service.processes import PATIENT

ITEMS = [f"i{n}" for n in range(35)]
quick = settings(derandomize=True, database=None, max_examples=60, deadline=None)


def walk(service, path, between=lambda page: None, **body):
    pages, cursor = [], None
    while not pages or cursor:
        reply = service.post(path, **body, paginate=True, cursor=cursor)
        pages.append([item["item_id"] for item in reply["items"]])
        cursor = reply["next_cursor"]
        between(pages[-1])
    return pages


def test_pages_neither_repeat_nor_skip_while_events_come(service, fresh):
    name = fresh()
    body = {"user_id": name, "candidates": ITEMS, "repeats": "allow"}
    pages = walk(service, "/recommend", lambda page: service.add(name, page[-1]), **body)
    assert [len(page) for page in pages] == [10, 10, 10, 5]
    assert sorted(item for page in pages for item in page) == sorted(ITEMS)


def test_the_last_full_page_has_no_cursor(service):
    pages = walk(service, "/similar", item_id="i99", candidates=ITEMS, k=7)
    assert [len(page) for page in pages] == [7] * 5


def test_paging_records_the_item_once(service, fresh):
    walk(service, "/sequence/next", user_id=(name := fresh()), item_id="i99", candidates=ITEMS)
    assert service.history(name) == ["i99"]


def test_a_retried_cursor_gives_the_same_page(service):
    body = {"user_id": "u9", "paginate": True}
    cursor = service.post("/recommend", **body)["next_cursor"]
    first, again = (service.post("/recommend", **body, cursor=cursor) for _ in range(2))
    assert (first["items"], first["next_cursor"]) == (again["items"], again["next_cursor"])


def test_an_item_hidden_meanwhile_is_gone_from_an_open_cursor(service):
    body = {"candidates": ITEMS, "paginate": True}
    cursor = service.post("/recommend", **body)["next_cursor"]
    top = service.ids(**body, cursor=cursor)[0]
    service.post("/items", items=[{"item_id": top, "hidden": True}])
    page = service.ids(**body, cursor=cursor)
    service.post("/items", items=[{"item_id": top, "hidden": False}])
    assert (top in page, len(page)) == (False, 10)


def test_a_cursor_of_another_request_or_past_its_life_is_refused(service):
    cursor = service.post("/recommend", user_id="u1", paginate=True)["next_cursor"]
    for user_id, sent, cause in [
        ("u2", cursor, "same body"),
        ("u1", "0" * 16 + cursor[16:], "expired"),
        ("u1", "page-2", "send it unchanged"),
    ]:
        reply = service.http.post("/recommend", json={"user_id": user_id, "cursor": sent})
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)


def test_ten_thousand_items_page_and_no_more(new_service):
    with new_service(*PATIENT) as service:
        for start in range(0, 10_000, 1000):
            service.post("/items", items=[{"item_id": n} for n in range(start, start + 1000)])
        body, cursor, seen = {"k": 1000, "paginate": True}, None, set()
        for _ in range(10):
            reply = service.post("/recommend", **body, cursor=cursor)
            seen |= {item["item_id"] for item in reply["items"]}
            cursor = reply["next_cursor"]
        assert len(seen) == 10_000
        refused = service.http.post("/recommend", json=body | {"cursor": cursor})
        assert "10,000 items paged" in refused.json()["detail"]


@quick
@given(st.text(min_size=1, max_size=256) | st.from_regex("[0-9a-f]{48}\n?", fullmatch=True))
def test_made_up_cursors_are_refused(text):
    with pytest.raises(RequestError, match="cursor"):
        Cursor.of(RecommendRequest(cursor=text)).served({})


@quick
@given(st.lists(st.tuples(st.integers(0, 50), st.lists(st.text(max_size=3), max_size=3))))
def test_each_cursor_knows_exactly_the_pages_that_led_to_it(steps):
    """Pages branch from any earlier cursor, as retries make them do."""
    pages, known = {}, [(Cursor.of(SimilarRequest(item_id="a")), [])]
    for parent, item_ids in steps:
        cursor, served = known[parent % len(known)]
        following, pages[following.page] = cursor.advance(item_ids)
        known.append((following, served + item_ids))
    for cursor, served in known[1:]:
        parsed = Cursor.of(SimilarRequest(item_id="a", k=3, cursor=str(cursor)))
        assert sorted(parsed.served(pages)) == sorted(served)
