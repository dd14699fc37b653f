"""Each equation of the paper against an example small enough to work by hand."""

from functools import partial
from math import exp, log, sqrt

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import sparse

from genet_training.models import lightgcn, pretraining
from genet_training.optim import losses, sampling, tensors
from genet_training.optim.schedule import boost
from genet_training.optim.tensors import array, scaled
from genet_training.recipes import RECIPES, Pretraining

tensor = partial(tensors.tensor, device=torch.device("cpu"))
SparseMatrix = partial(tensors.SparseMatrix, device=torch.device("cpu"))

# Three nodes in two hyperedges, {0, 1} and {1, 2}.
H = sparse.csr_array(np.array([[1, 0], [1, 1], [0, 1]], np.float32))
THETA = [[2.0, 0.0], [0.0, 2.0], [4.0, 2.0]]


def softplus(value):
    return log(1 + exp(value))


@pytest.fixture
def encoder():
    return pretraining.Encoder(H, tensor(THETA))


def test_eq_1_averages_nodes_into_hyperedges_and_back(encoder):
    edges = encoder.edges()
    nodes = encoder.nodes(np.arange(H.shape[0]), edges)
    assert array(edges).tolist() == [[1, 1], [2, 2]]
    assert array(nodes).tolist() == [[1, 1], [1.5, 1.5], [2, 2]]


def test_eq_2_noise_has_covariance_lambda():
    torch.manual_seed(0)
    nodes = tensor(np.full((50_000, 2), 3.0))
    noisy = array(pretraining.corrupted(nodes, nodes, Pretraining(perturb_incidence=False)))
    assert_allclose(noisy.mean(axis=0), [3, 3], atol=0.01)
    assert_allclose(np.cov(noisy.T), 0.1 * np.eye(2), atol=0.005)


def test_eq_3_drops_one_membership_and_keeps_the_degree(encoder):
    edges = encoder.edges()
    nodes = encoder.nodes(np.arange(H.shape[0]), edges)
    apart = encoder.without(np.array([1, 0]), nodes[[1, 0]], edges[[0, 0]])
    assert array(apart).tolist() == [[1, 1], [0, 0]]


def test_eq_4_adds_both_perturbations():
    merged = pretraining.corrupted(tensor([[1.5, 1.5]]), tensor([[1.0, 1.0]]), Pretraining(noise=0))
    assert array(merged).tolist() == [[2.5, 2.5]]


def test_eq_5_11_13_are_the_mean_of_minus_log_sigmoid():
    anchors, positives = tensor([[1.0, 2.0], [1.0, 0.0]]), tensor([[3.0, 1.0], [0.0, 0.0]])
    loss = losses.ranking(anchors, positives, tensor([[1.0, 1.0], [1.0, 5.0]]))
    assert float(loss) == pytest.approx((softplus(-2) + softplus(1)) / 2)


def test_eq_6_contrasts_a_node_with_the_batch():
    loss = losses.contrast(tensor([[2.0, 0.0], [0.0, 3.0]]), tensor([[1.0, 1.0], [0.0, 1.0]]), 0.5)
    below = exp(2) + exp(0)
    assert float(loss) == pytest.approx(-(log(exp(sqrt(2)) / below) + log(exp(2) / below)) / 2)


def test_eq_7_contrasts_only_within_a_hyperedge():
    members = tensor([[[1.0, 0.0], [0.0, 1.0]], [[1.0, 0.0], [1.0, 0.0]]])
    expected = (-log(exp(1) / (exp(1) + 1)) + log(2)) / 2
    assert float(losses.contrast(members, members, 1.0)) == pytest.approx(expected)


def test_eq_8_weighs_the_three_losses(encoder):
    settings = Pretraining(noise=0, intra=0.5, inter=0.25, temperature=1)
    triple, members = np.array([[0], [1], [2]]), np.array([[0, 1]])
    loss = pretraining.objective(encoder, np.array([0]), triple, members, settings)
    link = softplus(-(5 - 4))  # x0 . (x1 + x1a) - x0 . x2
    intra = log(2 * exp(1)) - (0 + 1) / 2  # node 0 has no other hyperedge; all else is parallel
    inter = log(exp(1)) - 1
    assert loss.item() == pytest.approx(link + 0.5 * intra + 0.25 * inter)


def test_eq_9_joins_users_and_items_to_each_others_hyperedges():
    """User 0 is in hyperedge 0, items 1 and 2 in hyperedge 1; the user has item 1 only."""
    incidence = sparse.csr_array(np.array([[1, 0], [0, 1], [0, 1]], np.float32))
    graph = sparse.csr_array(np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]], np.float32))
    nodes = lightgcn.updated(incidence, np.array([[2, 0], [0, 4]], np.float32), graph)
    assert nodes.tolist() == [[2 + 1, 2], [1, 4 + 2], [0, 8]]


def test_eq_10_averages_the_layers():
    """One user with two items: each link weighs 1 / sqrt(2)."""
    graph = sparse.csr_array(np.array([[0, 1, 1], [1, 0, 0], [1, 0, 0]], np.float32))
    adjacency = SparseMatrix(scaled(graph, rows=0.5, columns=0.5))
    nodes = lightgcn.light_gcn(adjacency, tensor([[1.0], [2.0], [4.0]]), layers=2)
    root = sqrt(2)
    expected = [1 + 6 / root + 1, 2 + 1 / root + 3, 4 + 1 / root + 3]
    assert_allclose(array(nodes)[:, 0], np.array(expected) / 3, rtol=1e-6)


def test_the_paper_recipe_has_the_papers_settings_and_schedule():
    paper = RECIPES["paper"]
    early = paper.pretraining
    assert (paper.dim, early.batch, early.learning_rate, early.epochs) == (64, 4096, 0.0005, 500)
    assert (early.noise, early.intra, early.inter, paper.long_term.layers) == (0.1, 0.005, 0.01, 2)
    for stage in (paper.long_term, paper.sequence):
        rates = [stage.learning_rate * boost(stage, epoch) for epoch in range(stage.epochs)]
        assert rates == pytest.approx([0.005] * 3 + [0.0005] * 7)


def test_the_softmax_and_its_gradient_equal_cross_entropy(monkeypatch):
    monkeypatch.setattr(losses, "QUERIES_AT_ONCE", 2)
    torch.manual_seed(0)
    queries, positives, negatives = (torch.randn(n, 4, requires_grad=True) for n in (5, 5, 7))
    logits = torch.cat([(queries * positives).sum(1, keepdim=True), queries @ negatives.T], dim=1)
    weights = torch.rand(5)
    plain = -3 * logits.log_softmax(1)[:, 0] @ weights / weights.sum()
    ours = 3 * losses.softmax(queries, positives, negatives, weights)
    inputs = queries, positives, negatives
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(
        torch.autograd.grad(ours, inputs), torch.autograd.grad(plain, inputs)
    )


def test_the_sparse_product_has_the_dense_gradient():
    dense = tensor([[1.0, 2.0], [3.0, 4.0]]).requires_grad_()
    ((SparseMatrix(H) @ dense) * tensor([[1.0], [10.0], [100.0]])).sum().backward()
    assert array(dense.grad).tolist() == [[11, 11], [110, 110]]


def test_positives_are_members_and_negatives_are_not():
    random = np.random.default_rng(0)
    matrix = sparse.csr_array((random.random((20, 200)) < 0.1).astype(np.float32))
    rows = np.repeat(np.arange(20), 50)
    assert matrix[rows, sampling.members(matrix, rows, random)].all()
    assert not matrix[rows, sampling.outsiders(matrix, rows, random)].any()


def test_every_column_that_a_row_lacks_can_be_drawn():
    matrix = sparse.csr_array(([1, 1, 1], [3, 0, 4], [0, 2, 2, 3]), (3, 8))
    for row, held in enumerate([{0, 3}, set(), {4}]):
        drawn = sampling.outsiders(matrix, np.full(200, row), np.random.default_rng(row))
        assert set(drawn) == set(range(8)) - held
