"""Fitting one head of the ranker, by a softmax over each list."""

import copy
import math

import numpy as np
import torch
from torch import Tensor, nn

from genet_core.compiled.arrays import Floats
from genet_core.model.weights import HIDDEN, Head, Ranker
from genet_core.ranking.features.names import FEATURES, F
from genet_training.optim.adam import Descent, Run, average
from genet_training.optim.tensors import DEVICE, array, tensor
from genet_training.priors import DISLIKES
from genet_training.ranker.examples import Examples

FEWEST_LISTS = 200
BATCH = 96
RATE, DECAY = 0.01, 0.3
# A pull of each list's sum of exp(score) to 1, so that scores compare between heads. It is firm for
# new items, whose lists are often so easy that nothing else would hold their scores in place.
ANCHOR, FIRM_ANCHOR = 0.01, 0.2
CHECK_EVERY, PATIENCE = 50, 5
AVERAGING = 0.02
LEAST_SPREAD = 0.15  # so that a feature that hardly varies is not blown up


class _Correction(nn.Module):
    """What is added to the fixed rule; nothing, at first. It takes standardised features."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(FEATURES, HIDDEN), nn.Linear(HIDDEN, 1)
        self.linear = nn.Parameter(torch.zeros(FEATURES))
        nn.init.zeros_(self.second.weight)
        nn.init.zeros_(self.second.bias)

    def forward(self, features: Tensor) -> Tensor:
        scores: Tensor = features @ self.linear + self.second(self.first(features).relu_())[..., 0]
        return scores


def listwise(scores: Tensor, targets: Tensor, stands_for: Tensor) -> tuple[Tensor, Tensor]:
    """Each answer against the wrong candidates of its list, and each list's log sum."""
    wrong = (scores + stands_for).masked_fill(targets > 0, -1e4).logsumexp(1, keepdim=True)
    loss = (nn.functional.softplus(wrong - scores) * targets).sum() / targets.sum()
    return loss, (scores + stands_for).logsumexp(1)


def fit(ranker: Ranker, head: Head, examples: Examples, hidden: list[F], run: Run) -> bool:
    """Learn a head in place, without the `hidden` features; False if there are too few lists."""
    checked = examples.checked
    if len(checked) < FEWEST_LISTS or checked.all() or not checked.any():
        return False
    ranker.linear[head, hidden] = 0
    mean, scale = _standardising(examples, [*hidden, *DISLIKES])
    start = tensor(examples.features @ ranker.linear[head])
    features = torch.from_numpy(examples.features).to(DEVICE).sub_(tensor(mean)).mul_(tensor(scale))
    targets, stands_for = tensor(examples.targets), tensor(examples.stands_for)
    level = float((start + stands_for).logsumexp(1).mean())

    def judge(correction: _Correction, lists: Tensor) -> tuple[Tensor, Tensor]:
        scores = start[lists] - level + correction(features.index_select(0, lists))
        return listwise(scores, targets[lists], stands_for[lists])

    anchor = FIRM_ANCHOR if head >= Head.NEXT_NEW else ANCHOR
    live = _Correction().to(DEVICE)
    averaged, descent = copy.deepcopy(live), Descent(live.parameters(), RATE, DECAY)
    learnt, checks = np.flatnonzero(~checked), tensor(np.flatnonzero(checked))
    lowest, kept, waited, steps = math.inf, averaged, 0, run.recipe.ranking.steps
    for step in run.steps(steps + 1, f"ranker: {head.name.lower()}"):
        if step % CHECK_EVERY == 0:
            with torch.no_grad():
                loss = float(judge(averaged, checks)[0])
            if loss < lowest:
                lowest, kept, waited = loss, copy.deepcopy(averaged), 0
            elif (waited := waited + 1) == PATIENCE:
                break
        error, sums = judge(live, tensor(run.random.choice(learnt, BATCH)))
        descent.step(error + anchor * sums.square().mean(), 1 - step / (steps + 1))
        average(averaged, live, max(AVERAGING, 1 / (step + 1)))
    _store(ranker, head, kept, mean, scale, level)
    return True


def _standardising(examples: Examples, hidden: list[F]) -> tuple[Floats, Floats]:
    """Each feature's mean, and a scale that is 0 where it is hidden or never varies."""
    sample = examples.features[:2000][np.isfinite(examples.stands_for[:2000])].astype(np.float64)
    spread = sample.std(axis=0)
    scale = np.where(spread > 1e-4, 1 / np.maximum(spread, LEAST_SPREAD), 0)
    scale[hidden] = 0
    return sample.mean(axis=0), scale


def _store(
    ranker: Ranker, head: Head, correction: _Correction, mean: Floats, scale: Floats, level: float
) -> None:
    """Fold the standardising into the weights, so that serving takes raw features."""
    first, linear = (
        array(correction.first.weight).T * scale[:, None],
        array(correction.linear) * scale,
    )
    ranker.linear[head] += linear
    ranker.first[head], ranker.bias[head] = first, array(correction.first.bias) - mean @ first
    ranker.second[head] = array(correction.second.weight)[0]
    ranker.offset[head] = array(correction.second.bias)[0] - mean @ linear - level
