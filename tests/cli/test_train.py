import random

from genet_core.registry.versions import Versions
from tests.cli.running import BRIEFLY, genet, run
from tests.publishing import publish

UNTRAINED = [f"--set={part}.learning_rate=1e-9" for part in ("long_term", "sequence")]


def one_hit(folder):
    """Noise, but for one item that half the users start with and the other half end with."""
    rows, choose = ["user_id,item_id"], random.Random(0).sample
    for user in range(1000):
        noise = choose(range(500), 5)
        rows += [f"{user},{item}" for item in (["hit", *noise] if user % 2 else [*noise, "hit"])]
    folder.mkdir()
    (folder / "interactions.csv").write_text("\n".join(rows))
    return folder


def test_a_first_version_that_is_worse_than_popularity_is_kept_but_not_served(tmp_path):
    versions, data = Versions(tmp_path / "models"), one_hit(tmp_path / "data")
    train = ("train", data, "--models", versions.location, "--recipe", "paper", "--seed", "5")
    done = run(*train, *BRIEFLY, *UNTRAINED)
    refused = versions.manifest(versions.ids()[-1])
    assert (done.returncode, versions.current(), refused.accepted) == (3, None, False)
    assert (refused.settings["seed"], refused.summary["events"]) == (5, 6000)
    assert f"Version {refused.version} was refused:\n  clearly worse: NDCG@10" in done.stderr
    assert "No version is current." in done.stderr


def test_a_damaged_current_version_is_replaced(shop_model, shop_data, tmp_path):
    versions = Versions(tmp_path)
    damaged = publish(shop_model, tmp_path)
    (versions.open().folder / "records.npy").write_bytes(b"rot")
    printed = genet("train", shop_data, *BRIEFLY, env={"GENET_MODELS": str(tmp_path)})
    assert versions.open().manifest.version != damaged
    assert f"Version {versions.current()} is now current." in printed
