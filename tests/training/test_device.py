import pytest
import torch

from genet_cli.options import read_inputs
from genet_core.errors import DataError
from genet_training.optim.run import Run
from genet_training.recipes import configured


def device(name):
    return str(Run.seeded(configured("default", {"device": name})).device)


def test_a_visible_gpu_is_used_unless_it_is_declined(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert [device(name) for name in ("auto", "cpu", "cuda:1")] == ["cuda", "cpu", "cuda:1"]


def test_a_device_that_is_absent_or_misspelt_is_refused():
    absent = f"cuda:{torch.cuda.device_count()}"
    with pytest.raises(DataError, match=f"there is no {absent}.*cpu"):
        device(absent)
    with pytest.raises(DataError, match=r"device: .*auto\|cpu\|cuda.*'gpu'"):
        device("gpu")


def test_the_option_wins_over_the_setting(shop_data):
    _, recipe = read_inputs(str(shop_data), "default", None, "cpu", {"device": "cuda"})
    assert recipe.device == "cpu"
