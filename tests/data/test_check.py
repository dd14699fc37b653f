import subprocess
import sys


def check(folder):
    command = [sys.executable, "-m", "genet_cli", "check", folder]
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
        "event types: view 2, buy 1",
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
