"""Eq. 12: the GRU that serves is the GRU that was trained."""

from functools import partial

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from genet_core.catalogue.items import Catalogue
from genet_core.catalogue.users import UserDirectory
from genet_core.query import Event, Query
from genet_core.retrieval.gru import blank_states
from genet_core.retrieval.user_vectors import user_vectors
from genet_training.assembly import Assembler
from genet_training.data.corpus import index
from genet_training.hypergraph.graph import build_hypergraph
from genet_training.models.gru_training import LONGEST_SKIP, _skipping
from genet_training.models.pretraining import pretrain
from genet_training.optim import tensors
from genet_training.optim.run import Run
from genet_training.optim.tensors import array
from genet_training.pipeline import FineTuner
from genet_training.recipes import configured
from tests.synthetic import shop

SHORT = {
    "device": "cpu",
    "pretraining.epochs": 2,
    "long_term.epochs": 1,
    "sequence.epochs": 2,
    "sequence.window": 20,
}


@pytest.fixture(scope="module", params=["default", "paper"])
def trained(request):
    run, corpus = Run.seeded(configured(request.param, SHORT)), index(shop(60, 60))
    log, graph = corpus.log, build_hypergraph(corpus, run.recipe)
    tuner = FineTuner(log, graph, pretrain(graph.incidence(log.shape[0]), run), run)
    parts, gru_trainer = tuner.fit(np.zeros(len(log), bool))
    return Assembler(corpus, graph, run.recipe).model(log, parts), gru_trainer.result.eval()


tensor = partial(tensors.tensor, device=torch.device("cpu"))


def served(model, query, states=None):
    catalogue = Catalogue(model)
    batch = UserDirectory(model, catalogue).batch([query])
    return user_vectors(model, catalogue.item_table, batch, states)[0].sequence[0]


@torch.no_grad()
def in_torch(network, items, person=0):
    inputs = network.item_vectors(tensor(items))[:, None]
    return array(network.user_vectors(inputs, tensor([person]))[-1, 0])


def test_a_trained_users_vector_equals_torch(trained):
    model, network = trained
    row = model.user_ids.row("u7")
    histories = model.users.histories
    items = histories.items[histories.starts[row] : histories.starts[row + 1]]
    assert_allclose(served(model, Query("next", "u7")), in_torch(network, items, row), atol=1e-5)


@pytest.mark.parametrize(("length", "covered"), [(1, 1), (39, 39), (40, 20), (1015, 35)])
def test_a_long_session_equals_torch_on_its_last_windows(trained, length, covered):
    model, network = trained
    items = np.random.default_rng(0).integers(60, size=length)
    query = Query("next", events=[Event(id_) for id_ in model.item_ids.ids(items)])
    served(model, query, gru_states := blank_states(model.dim, 1))
    with torch.no_grad():
        inputs = network.item_vectors(tensor(items[-covered:])) * network.gain
        assert_allclose(gru_states[0, -model.dim :], array(network.gru(inputs)[1][0]), atol=1e-5)


def test_a_skipped_target_is_a_slightly_later_event_of_the_same_person():
    log = index(shop(60, 60)).log
    events = np.arange(len(log))
    targets = _skipping(log, events, 0.5, np.random.default_rng(0))
    assert set(targets - events) == set(range(LONGEST_SKIP + 1))
    assert (log.people[targets] == log.people).all()
