import json
import re
from dataclasses import replace

import polars as pl
import pytest
from click.testing import CliRunner

from genet_cli.main import main
from genet_core.errors import DataError
from genet_core.registry.manifest import checksums
from genet_core.serialisation.folder import save_model
from genet_training.evaluation.splits import SPLITS
from genet_training.evaluation.study import SAMPLED, evaluate
from genet_training.pipeline import train
from genet_training.recipes import configured
from tests.cli.running import BRIEFLY, SHORT
from tests.evaluation.tables import dataset
from tests.synthetic import shop

BRIEF = configured("default", SHORT)
ON_EVERY_HISTORY = ["GENET", "popularity", "own history", "item neighbours"]


def with_other_answers(data, name):
    """The data with another rating in each held-out event, and where it can be, another item."""
    numbered = replace(data, events=data.events.with_row_index())
    held = ~pl.col("index").is_in(SPLITS[name](numbered).train.events["index"].to_list())
    item = pl.col("item_id") if name == "new-items" else pl.lit("i0")
    changed = numbered.events.with_columns(
        item_id=pl.when(held).then(item).otherwise("item_id"),
        rating=pl.when(held).then(1.0).otherwise("rating"),
    )
    return replace(data, events=changed.drop("index"))


@pytest.mark.parametrize("name", ["leave-one-out", "top-n", "time", "new-items", "new-users"])
def test_held_out_events_do_not_reach_the_training_tables(name):
    data = shop()
    changed = with_other_answers(data, name)
    assert not changed.events.equals(data.events)
    first, second = (SPLITS[name](one).train for one in (data, changed))
    for table in ("events", "items", "users", "social", "reviews"):
        assert getattr(first, table).equals(getattr(second, table))


def test_changing_held_out_events_changes_no_byte_of_the_model(tmp_path):
    for name, data in {"a": shop(), "b": with_other_answers(shop(), "leave-one-out")}.items():
        (tmp_path / name).mkdir()
        model = train(SPLITS["leave-one-out"](data).train, BRIEF, progress=False).model
        save_model(model, tmp_path / name)
    assert checksums(tmp_path / "a") == checksums(tmp_path / "b")


def test_new_items_are_posted_before_the_questions_are_asked():
    whole, among_new = evaluate(shop(), BRIEF, ["new-items"], progress=False)
    ours, popular = (among_new.results[who] for who in ("GENET", "popularity"))
    assert ours.new_share == 1
    assert ours.recall_curve[4] > 0.4 > popular.recall_curve[4]
    assert whole.results["popularity"].new_share == 0


def test_data_without_times_is_split_by_leaving_one_out():
    data = shop()
    untimed = replace(data, events=data.events.with_columns(timestamp=pl.lit(None, pl.Float64)))
    study = next(evaluate(untimed, BRIEF, progress=False))
    assert (study.split, list(study.results)) == ("leave-one-out", ON_EVERY_HISTORY)


def test_a_split_that_the_data_cannot_fill_is_refused_before_any_training():
    with pytest.raises(DataError, match="new-items split, which needs enough items"):
        next(evaluate(dataset({"ann": "abc"}), BRIEF, ["leave-one-out", "new-items"]))


def test_the_command_prints_a_table_and_writes_json_and_a_page(shop_data, tmp_path):
    data = tmp_path / "<b>shop"
    data.symlink_to(shop_data)
    out, models = tmp_path / "out", tmp_path / "models"
    arguments = ["evaluate", data, "--out", out, "--models", models, "--sampled", *BRIEFLY]
    printed = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).output

    report = json.loads((out / "evaluation.json").read_text())
    assert json.loads((models / "evaluation.json").read_text()) == report
    studies = {study["questions"]: study["results"] for study in report["studies"]}
    assert list(studies) == ["/sequence/next", "/recommend", SAMPLED]
    ndcg = {
        who: result["groups"]["all"]["metrics"]["NDCG@10"]
        for who, result in studies["/sequence/next"].items()
    }
    assert {study["split"] for study in report["studies"]} == {"time"}
    assert list(ndcg) == [*ON_EVERY_HISTORY, "live trending", "live sequential rules"]
    assert ndcg["GENET"]["mean"] > ndcg["popularity"]["mean"] + ndcg["GENET"]["margin"]

    page = (out / "evaluation.html").read_text()
    figure = "{mean:.4f} ±{margin:.4f}".format(**ndcg["GENET"])
    assert figure in printed
    assert figure in page
    assert "<b>" not in page
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(links) == 7
    assert all(link.startswith("data:") for link in links)
