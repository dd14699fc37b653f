import json
import os
import subprocess

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)></strong>'\"$(echo run)`echo run`\\"
PAGES = ("Users", "Session", "New user", "New item", "Model")


def titles(service, path, **body):
    reply = service.post(path, with_attributes=True, **body)
    return [item["attributes"]["title"] for item in reply["items"]]


def shown(page, card):
    return page.locator(f"#{card} .item strong")


def press(page, name):
    page.get_by_role("button", name=name).click()


def choose_user(page, user_id):
    page.get_by_label("User id", exact=True).fill(user_id)
    page.keyboard.press("Enter")


def test_a_history_stands_beside_the_recommendations(visit, service):
    page = visit()
    choose_user(page, "u7")
    expect(shown(page, "recommended")).to_have_text(titles(service, "/recommend", user_id="u7"))
    newest = service.http.get(f"/items/{service.history('u7')[-1]}").json()
    expect(shown(page, "history").first).to_have_text(newest["attributes"]["title"])
    reasons = service.post("/recommend", user_id="u7", explain=True)["items"][0]["reasons"]
    expect(page.locator("#recommended .item").first.locator(".chips li")).to_have_text(reasons)
    page.locator("#user-form").get_by_label("Very next item").check()
    expect(shown(page, "recommended")).to_have_text(titles(service, "/sequence/next", user_id="u7"))
    choose_user(page, "nobody")
    expect(page.locator("#history")).to_contain_text("a cold start")
    expect(page.locator("#recommended .status")).to_have_text("What is popular")


def test_a_session_follows_clicks_and_keys(visit, service):
    page, items = visit("session"), []
    for choose in (lambda: shown(page, "next").first.click(), lambda: page.keyboard.press("Enter")):
        expect(shown(page, "next")).to_have_text(titles(service, "/sequence/next", items=items))
        items.append(service.ids("/sequence/next", items=items)[0])
        choose()
    expect(shown(page, "next")).to_have_text(titles(service, "/sequence/next", items=items))
    expect(shown(page, "clicked")).to_have_count(2)
    page.get_by_label("Remove from the session").first.click()
    page.get_by_label("Like the last").check()
    expect(shown(page, "next")).to_have_text(titles(service, "/similar", item_id=items[0]))


def test_rules_shape_the_list_and_their_errors_show(visit, service):
    page = visit()
    for name, operator, value in (("category", "is", "tea"), ("price", "at most", "40")):
        press(page, "Add a condition")
        page.get_by_label("Attribute", exact=True).last.select_option(name)
        page.get_by_label("Operator").last.select_option(label=operator)
        page.get_by_label("Value").last.fill(value)
    choose_user(page, "u7")
    rules = {"filter": {"category": "tea", "price": {"lte": 40}}, "user_id": "u7"}
    expect(shown(page, "recommended")).to_have_text(titles(service, "/recommend", **rules))
    page.get_by_label("Longitude").fill("0")
    for latitude, message in (("0", "No item passes"), ("95", "near.lat: the limit is 90")):
        page.get_by_label("Latitude").fill(latitude)
        page.keyboard.press("Tab")
        expect(page.locator("#recommended")).to_contain_text(message)
    press(page, "Reset")
    expect(shown(page, "recommended")).to_have_text(titles(service, "/recommend", user_id="u7"))


def test_an_invented_user_gets_a_personal_list(visit, service):
    page = visit("new-user")
    page.locator("#profile-form").get_by_label("country").fill("country1")
    for friend in ("u1", "u7"):
        page.get_by_label("Friend's user id").fill(friend)
        page.keyboard.press("Enter")
    profile = {"attributes": {"country": "country1"}, "friends": ["u1", "u7"]}
    expect(shown(page, "first-list")).to_have_text(titles(service, "/recommend", **profile))
    expect(page.locator("#first-list .status")).to_have_text("From the profile")


def test_an_item_is_written_only_with_consent_and_starts_hidden(visit, service):
    page = visit("new-item", key=service.api_key)
    press(page, "Start from a popular item")
    expect(page.locator("#draft .status")).to_contain_text("Copied")
    page.locator("#item-fields").get_by_label("title").fill("Invented")

    def write(action, answer):
        press(page, action)
        effect = page.locator("#write-effect").inner_text()
        press(page, answer)
        return next(word for word in effect.split() if word.startswith("console-"))

    item_id = write("Save as a hidden item", "Cancel")
    assert service.http.get(f"/items/{item_id}").status_code == 404
    write("Save as a hidden item", "Write")
    expect(page.locator("#neighbours .status")).to_have_text("From the item")
    expect(shown(page, "neighbours")).to_have_text(titles(service, "/similar", item_id=item_id))
    for action, listed in (("Show it in everyone's lists", []), ("Hide it again", ["Invented"])):
        expect(page.get_by_role("button", name=action)).to_be_visible()
        assert titles(service, "/recommend", candidates=[item_id]) == listed
        page.reload()
        assert write(action, "Write") == item_id
    expect(page.locator("#draft .status")).to_contain_text("hidden from every list")
    assert service.ids(candidates=[item_id]) == []


def test_ids_and_titles_stay_text_in_the_page_and_in_curl(visit, service):
    user, item = f"../{MARKUP}?#", f"items/{MARKUP}"
    attributes = {"title": MARKUP, "brand": MARKUP}
    service.post("/items", items=[{"item_id": item, "attributes": attributes}])
    service.post("/users", users=[{"user_id": user, "attributes": {"country": MARKUP}}])
    service.add(user, item, event_type=MARKUP)
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    page.get_by_label("Items had before").select_option("allow")
    press(page, "Add a condition")
    page.get_by_label("Attribute", exact=True).select_option("brand")
    page.get_by_label("Value").fill(MARKUP)
    choose_user(page, user)
    expect(shown(page, "history")).to_have_text([MARKUP])
    expect(page.locator("#recommended pre")).to_contain_text("?#")
    expect(shown(page, "recommended")).to_have_text([MARKUP])
    assert page.locator("main img").count() == 0
    assert curl(page, "history", service)["user_id"] == user
    assert curl(page, "recommended", service)["items"][0]["item_id"] == item
    service.post("/items", items=[{"item_id": item, "hidden": True}])


def curl(page, card, service):
    """Copy a card's request, and run it in a shell."""
    page.locator(f"#{card}").get_by_role("button", name="Copy as curl").click()
    expect(page.locator(f"#{card} footer button")).to_have_text("Copied")
    command = page.evaluate("navigator.clipboard.readText()")
    assert service.read_key not in command
    variables = {"PATH": os.environ["PATH"], "GENET_API_KEY": service.read_key}
    ran = subprocess.run(["sh", "-c", command], env=variables, capture_output=True, check=True)
    return json.loads(ran.stdout)


def test_it_asks_for_the_key_until_one_opens_the_call(visit, service):
    page = visit("new-item", key=None)

    def offer(key):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")

    offer("wrong")
    expect(page.get_by_text("That key was refused")).to_be_visible()
    offer(service.read_key)
    expect(page.locator("#version")).to_have_text(service.http.get("/model").json()["version"])
    page.reload()
    press(page, "Save as a hidden item")
    press(page, "Write")
    offer(service.api_key)
    expect(page.locator("#draft .status")).to_contain_text("Saved as console-")


def test_the_model_page_plots_the_evaluation(visit, service):
    page = visit("model")
    model = service.http.get("/model").json()
    expect(page.locator(".tiles")).to_contain_text(f"events{model['summary']['events']:,}")
    expect(page.locator("#studies")).to_contain_text("genet evaluate DATA")
    group = {"questions": 300, "metrics": {"NDCG@10": {"mean": 0.25, "margin": None}}}
    result = {"groups": {"all": group}, "recall_curve": [k / 40 for k in range(1, 21)]}
    study = {"split": "top-n", "questions": MARKUP, "results": {"GENET": result, MARKUP: result}}
    (service.models / "evaluation.json").write_text(json.dumps({"format": 1, "studies": [study]}))
    page.reload()
    expect(page.locator("#studies polyline")).to_have_count(2)
    expect(page.locator(".bars").last.locator("span")).to_have_text(
        ["GENET", "0.2500", MARKUP, "0.2500"]
    )


def test_every_page_fits_a_phone_and_opens_by_keyboard(visit):
    page = visit(viewport={"width": 360, "height": 740})
    expect(shown(page, "recommended")).to_have_count(10)
    for name in PAGES:
        link = page.get_by_role("link", name=name, exact=True)
        link.press("Enter")
        expect(link).to_have_attribute("aria-current", "page")
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, name
