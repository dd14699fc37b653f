"""Teaching the ranker's heads, each on events that are hidden from the parts under it."""

from dataclasses import dataclass

import numpy as np

from genet_core.compiled.arrays import Floats, Mask
from genet_core.model.model import Model
from genet_core.model.weights import Head, Ranker
from genet_core.ranking.features.names import F, span
from genet_core.ranking.ranker import scored_for_one
from genet_training import priors
from genet_training.assembly import Assembler, Parts
from genet_training.data.log import Log
from genet_training.models import lightgcn
from genet_training.optim import sampling
from genet_training.optim.adam import Run
from genet_training.ranker import listwise, questions
from genet_training.ranker.examples import Examples, candidates, examples, joined

HIDDEN_ITEMS, MOST_ITEM_FOLDS = 5000, 5
NEWCOMERS, MOST_FOLDS = 3000, 8
CALIBRATING = 1500
_NEW_HEADS = {Head.NEXT: Head.NEXT_NEW, Head.RECOMMEND: Head.RECOMMEND_NEW}
# Kept from the heads of new items: vectors that have seen the hidden items' events, and what would
# shift all of one person's new items alike.
_NOT_FOR_NEW = [F.SEQUENCE, F.LIKE_LAST, F.TASTE, F.AGE, *span(F.TRAINED, F.CIRCLE)]


@dataclass(frozen=True)
class Teacher:
    """`parts` have learnt all of `log` but the `held_out` events."""

    assembler: Assembler
    log: Log
    held_out: Mask
    parts: Parts
    run: Run

    def teach(self, model: Model) -> None:
        """Fit the ranker of `model`, which is made of those parts, in place."""
        self.teach_routes(model)
        self.teach_profile(model)
        self.teach_new_items(model)

    def teach_routes(self, model: Model) -> None:
        most, users = self.run.recipe.ranking.lists, len(model.user_ids)
        for head, ask in (
            (Head.NEXT, questions.next_events),
            (Head.RECOMMEND, questions.coming_events),
        ):
            asked = ask(self.log, self.held_out, users, most, self.run.random)
            self._fit(model.ranker, head, examples(model, asked, head, self.run.random), [])

    def teach_profile(self, model: Model) -> None:
        """Hide an eighth of the users at a time from the counts, and ask for their items."""
        users, seen, random = model.users, self.log.where(~self.held_out), self.run.random
        described = np.diff(users.friends.starts) + np.diff(users.edges.starts) > 0
        people = random.permutation(
            np.flatnonzero(described & (seen.lengths[: len(described)] > 0))
        )
        if len(people) < listwise.FEWEST_LISTS:
            return
        size = min(len(people) // MOST_FOLDS, NEWCOMERS)
        found = []
        for start in range(0, min(size * MOST_FOLDS, NEWCOMERS), size):
            fold = people[start : start + size]
            without = self.assembler.recounted(model, seen.where(~np.isin(seen.people, fold)))
            found.append(
                examples(without, questions.newcomers(self.log, fold), Head.PROFILE, random)
            )
        self._fit(model.ranker, Head.PROFILE, joined(found), [F.SEQUENCE, F.TASTE, F.KIN])

    def teach_new_items(self, model: Model) -> None:
        """Hide a tenth of the items at a time, and ask who had them.

        The heads are checked on the last tenth: checked on other people, they would be rewarded
        for memorising which hidden items were hits.
        """
        graph, ranker, random = self.assembler.graph, model.ranker, self.run.random
        tenth = random.permutation(self.log.shape[1]) % 10
        if not graph.item_edge_count and not graph.item_points.any():
            for head in _NEW_HEADS:
                _treat_as_old(ranker, head)
            return
        folds = int(np.clip(10 * HIDDEN_ITEMS // len(tenth), 2, MOST_ITEM_FOLDS))
        most = self.run.recipe.ranking.lists // 4 // folds
        found: dict[Head, list[Examples]] = {head: [] for head in _NEW_HEADS}
        for fold in range(folds):
            new = tenth == fold
            without = self._without(new)
            for head, new_head in _NEW_HEADS.items():
                asked = questions.new_items(self.log, new, head == Head.NEXT, most, random)
                lists = examples(without, asked, new_head, random, new)
                lists.checked[:] = fold == folds - 1
                found[head].append(lists)
        for head, new_head in _NEW_HEADS.items():
            if self._fit(ranker, new_head, joined(found[head]), _NOT_FOR_NEW):
                ranker.offset[new_head] += self._fair_offset(without, ranker, head, new)
            else:
                _treat_as_old(ranker, head)

    def _fit(self, ranker: Ranker, head: Head, found: Examples, hidden: list[F]) -> bool:
        return listwise.fit(
            ranker, head, found, hidden + priors.withheld(self.run.recipe), self.run
        )

    def _without(self, new: Mask) -> Model:
        graph, parts = self.assembler.graph, self.parts
        seen = self.log.where(~self.held_out & ~new[self.log.items])
        edges = parts.pretrained[: graph.item_edge_count]
        content = lightgcn.fit_content(
            seen, graph.item_incidence(), edges, parts.long_term.items, self.run
        )
        return self.assembler.model(seen, parts._replace(content=content))

    def _fair_offset(self, model: Model, ranker: Ranker, head: Head, new: Mask) -> float:
        """What to add to the scores of new items for them to get their share of top tens."""
        kept, random = ~new[self.log.items], self.run.random
        log, held_out, users = self.log.where(kept), self.held_out[kept], len(model.user_ids)
        held_out &= np.arange(len(log)) > log.starts[log.people]
        asked = questions.next_events(log, held_out, users, CALIBRATING, random)
        order = sampling.some(len(asked.people), CALIBRATING, random)
        gaps = []
        for one in candidates(model, asked, model.facts.quotas[head.name], order, new):
            scores = scored_for_one(ranker, one.features, one.new.view(np.uint8), head)
            gaps.append(_ten_best(scores[~one.new])[::-1] - _ten_best(scores[one.new]))
        offset = np.quantile(gaps, self.run.recipe.ranking.new_share) if gaps else 0
        return float(np.clip(offset, -20, 20))


def _treat_as_old(ranker: Ranker, head: Head) -> None:
    """Where new items could not be taught, they are scored as old ones that nobody has had."""
    for weights in ranker:
        weights[_NEW_HEADS[head]] = weights[head]


def _ten_best(scores: Floats) -> Floats:
    """The i-th best new item enters a top ten when it passes the i-th worst old one there."""
    return -np.sort(-np.append(scores, np.full(10, -1e3)))[:10]
