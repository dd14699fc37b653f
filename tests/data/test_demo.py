from genet_training.data import read
from genet_training.data.dataset import kinds
from genet_training.data.demo import write_demo
from genet_training.data.survey import unmatched


def test_the_demo_is_a_whole_and_consistent_data_folder(tmp_path):
    write_demo(tmp_path / "demo")
    dataset = read(tmp_path / "demo").dataset
    assert 140_000 < len(dataset.events) < 160_000
    assert not dataset.events["timestamp"].has_nulls()
    assert kinds(dataset.items) == {
        "title": "text",
        "brand": "category",
        "category": "category",
        "price": "number",
    }
    assert kinds(dataset.users)["income"] == "category"
    assert list(unmatched(dataset)) == []
