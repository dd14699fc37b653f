import fsspec

from genet_cli.options import local_data
from genet_training.data import read


def test_a_folder_of_parts_in_an_object_store(bucket):
    files = {
        "interactions/event=view/part-0.csv": b"user_id,item_id\nu,a\n",
        "interactions/event=wishlist/part-0.csv": b"user_id,item_id\nu,b\n",
        "interactions/_SUCCESS": b"",
        "shop-1/products.csv": b"item_id\na\n",
        "genet.toml": b"items.file = 'shop-*/products.csv'",
        "models/current.json": b"{}",
    }
    for name, content in files.items():
        fsspec.filesystem("s3").pipe_file(f"{bucket}/{name}", content)
    with local_data(bucket) as copy:
        dataset = read(copy).dataset
        assert not (copy / "models").exists()
    assert dataset.events["item_id", "event_type"].rows() == [("a", "view"), ("b", "wishlist")]
    assert dataset.items.rows() == [("a",)]
