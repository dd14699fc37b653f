"""Fitting one head of the ranker, by a softmax over each list."""

import copy
import math

import numpy as np
import torch
from torch import Tensor, nn

from genet_core.compiled.arrays import Floats
from genet_core.model.weights import NEW_ITEM_HEADS, Head, Ranker
from genet_core.ranking.features.rows import columns
from genet_training.optim.adam import Adam, average
from genet_training.optim.run import Run
from genet_training.optim.tensors import array
from genet_training.priors import DISLIKES, NEVER_LEARNT
from genet_training.ranker.examples import Examples

FEWEST_LISTS = 200
BATCH = 96
RATE = 0.01
DECAY_LISTS, DECAYS = 4000, (0.3, 3.0)  # Weight decay is this number over the lists, within these.
# A penalty pulls each list's sum of exp(score) towards 1, so that scores compare between heads. It
# is firmer for new items, whose lists are often so easy that nothing else holds their scores.
ANCHOR, FIRM_ANCHOR = 0.01, 0.2
# The heads of new items learn from few items, which the hidden layer would tell apart by their
# exact features. So it gets those with uniform noise of up to this many standard deviations.
NOISE = 0.85
CHECK_EVERY, PATIENCE = 50, 5
AVERAGING = 0.02  # Each step moves the running mean of the weights this share of the way.
MASKED = -1e4  # a score that counts for nothing in a softmax
STANDARDISED_ON = 2000  # lists
CONSTANT_BELOW = 1e-4  # A feature with a smaller standard deviation is taken to be constant.
LEAST_SPREAD = 0.15  # so that a feature that hardly varies is not blown up
ROOM = 0.25  # A feature may pass the range of the examples by this share of it,
SHORTEST_GAPS = 0.05  # but a gap counts as no shorter than this share of theirs are.
_GAPS = columns(["now_gap", "last_gap"])


class Correction(nn.Module):
    """What is added to the fixed rule; nothing, at first. It takes standardised features."""

    def __init__(self, features: int, units: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(features, units), nn.Linear(units, 1)
        self.linear = nn.Parameter(torch.zeros(features))
        nn.init.zeros_(self.second.weight)
        nn.init.zeros_(self.second.bias)

    def forward(self, features: Tensor, noise: Tensor | None = None) -> Tensor:
        noisy = features
        if noise is not None:
            noisy = torch.empty_like(features).uniform_(-1, 1).mul_(noise).add_(features)
        scores: Tensor = features @ self.linear + self.second(self.first(noisy).relu_())[..., 0]
        return scores


def listwise(scores: Tensor, targets: Tensor, stands_for: Tensor) -> tuple[Tensor, Tensor]:
    """Each answer against the wrong candidates of its list, and each list's log sum."""
    wrong = (scores + stands_for).masked_fill(targets > 0, MASKED).logsumexp(1, keepdim=True)
    loss = (nn.functional.softplus(wrong - scores) * targets).sum() / targets.sum()
    return loss, (scores + stands_for).logsumexp(1)


def fit(ranker: Ranker, head: Head, examples: Examples, withheld: list[str], run: Run) -> bool:
    """Learn a head in place, without the `withheld` features; False if there are too few lists."""
    checked = examples.checked
    if len(checked) < FEWEST_LISTS or checked.all() or not checked.any():
        return False
    ranker.linear[head, columns(withheld)] = 0
    sample = _sample(examples)
    mean, scale = _standardising(sample, [*withheld, *DISLIKES, *NEVER_LEARNT])
    ranker.bounds[head][:, scale > 0] = _bounds(examples, sample)[:, scale > 0]
    examples.features.clip(*ranker.bounds[head], out=examples.features)
    start = run.tensor(examples.features @ ranker.linear[head])
    features = (
        torch.from_numpy(examples.features)
        .to(run.device)
        .sub_(run.tensor(mean))
        .mul_(run.tensor(scale))
    )
    targets, stands_for = run.tensor(examples.targets), run.tensor(examples.stands_for)
    level = float((start + stands_for).logsumexp(1).mean())

    def judge(
        correction: Correction, lists: Tensor, noise: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        scores = start[lists] - level + correction(features.index_select(0, lists), noise)
        return listwise(scores, targets[lists], stands_for[lists])

    anchor, decay, noise = ANCHOR, float(np.clip(DECAY_LISTS / len(checked), *DECAYS)), None
    if head in NEW_ITEM_HEADS.values():  # Their fixed rule is too poor to be pulled towards.
        anchor, decay, noise = FIRM_ANCHOR, DECAYS[0], run.tensor(NOISE * (scale > 0))
    live = Correction(*ranker.first[head].shape).to(run.device)
    averaged, adam = copy.deepcopy(live), Adam(live.parameters(), RATE, decay)
    learnt, checks = np.flatnonzero(~checked), run.tensor(np.flatnonzero(checked))
    lowest, kept, waited, steps = math.inf, averaged, 0, run.recipe.ranking.steps
    for step in run.steps(steps + 1, f"ranker: {head.name.lower()}"):
        if step % CHECK_EVERY == 0:
            with torch.no_grad():
                loss = float(judge(averaged, checks)[0])
            if loss < lowest:
                lowest, kept, waited = loss, copy.deepcopy(averaged), 0
            elif (waited := waited + 1) == PATIENCE:
                break
        error, sums = judge(live, run.tensor(run.random.choice(learnt, BATCH)), noise)
        adam.step(error + anchor * sums.square().mean(), 1 - step / (steps + 1))
        average(averaged, live, max(AVERAGING, 1 / (step + 1)))
    fold_into(ranker, head, kept, mean, scale, level)
    return True


def _sample(examples: Examples) -> Floats:
    lists = slice(None, None, max(len(examples.features) // STANDARDISED_ON, 1))
    return examples.features[lists][np.isfinite(examples.stands_for[lists])].astype(np.float64)


def _bounds(examples: Examples, sample: Floats) -> Floats:
    """A list is often asked for right after an event, or with no times, which few examples are."""
    lowest, highest = examples.features.min(axis=(0, 1)), examples.features.max(axis=(0, 1))
    room = ROOM * (highest - lowest)
    bounds = np.stack([lowest - room, highest + room])
    bounds[0, _GAPS] = np.quantile(sample[:, _GAPS], SHORTEST_GAPS, axis=0)
    return bounds


def _standardising(sample: Floats, withheld: list[str]) -> tuple[Floats, Floats]:
    """Each feature's mean, and a scale that is 0 where it is withheld or never varies."""
    spread = sample.std(axis=0)
    scale = np.where(spread > CONSTANT_BELOW, 1 / np.maximum(spread, LEAST_SPREAD), 0)
    scale[columns(withheld)] = 0
    return sample.mean(axis=0), scale


def fold_into(
    ranker: Ranker, head: Head, correction: Correction, mean: Floats, scale: Floats, level: float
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
