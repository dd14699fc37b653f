import json
import subprocess
import sys


def check(folder, *options):
    command = [sys.executable, "-m", "genet_cli", "check", folder, *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_check_shows_what_would_be_read(folder):
    done = check(
        folder(
            interactions_csv="userId,item_id,timestamp,event_type\n"
            "u1,007,2021-03-04,view\nu2,a,2021-05-06,view\nu2,b,2021-05-06,buy\n",
            items_csv="item_id,brand\n7,274\na,274\nb,274\n",
            social_csv="user_id,friend_id\nu1,u9\n",
        )
    )
    assert done.returncode == 0, done.stderr
    for line in (
        "read userId as user_id",
        "brand is a category",
        "events: 3",
        "users with events: 2",
        "time: 2021-03-04 00:00 UTC to 2021-05-06 00:00 UTC",
        "view (2): weight 1",
        "buy (1): weight 4",
        "against their item: 0",
        "items with events but no row in items: 1 of 3, such as '007'",
        "items with a row but no events: 1 of 3, such as '7'",
        "users in social with no events: 1 of 2, such as 'u9'",
    ):
        assert line in done.stdout
    assert "nothing to report" not in done.stdout.partition("Hyperedges")[2]


def test_check_refuses_a_misspelt_training_setting_in_one_line(folder):
    done = check(folder(genet_toml="training.sede = 1"))
    assert done.returncode == 1
    assert "sede" in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_json_has_the_counts_the_times_and_the_kinds(folder):
    events = (
        "user_id,session_id,item_id,timestamp,event_type\n"
        "u1,,a,2021-03-04T10:00:00Z,Order Completed\nu1,,a,2021-03-05,Order Refunded\n"
        ",s1,b,2021-03-06,view_item\nu2,,c,2021-03-07,impression\n"
    )
    done = check(folder(interactions_csv=events, items_csv="item_id,price\na,1.5\nd,2\n"), "--json")
    assert done.returncode == 0, done.stderr
    expected = {
        "events": 3,
        "users": 1,
        "anonymous_sessions": 1,
        "items": 3,
        "against": 1,
        "passed_over": 1,
        "first_time": "2021-03-04T10:00:00Z",
        "last_time": "2021-03-06T00:00:00Z",
        "item_kinds": {"price": "number"},
        "refusals": [],
    }
    assert json.loads(done.stdout).items() >= expected.items()


def test_what_training_would_refuse_is_shown_and_then_refused(folder):
    done = check(folder(interactions_csv="user_id,item_id,event_type\nu1,a,view\nu1,b,tap\n"))
    assert "tap (1): unknown, so it counts for nothing" in done.stdout
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, '"tap" = 1')
