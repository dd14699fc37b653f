"""Training the ranker's heads, each on events that are hidden from the parts under it."""

from dataclasses import dataclass

import numpy as np

from genet_core.compiled.arrays import Floats, Mask
from genet_core.compiled.unrolling import parameters
from genet_core.model.model import Model
from genet_core.model.weights import NEW_ITEM_HEADS, Head, Ranker
from genet_core.ranking.features import person, rhythms
from genet_core.ranking.ranker import scored_for_one
from genet_core.retrieval.sources import SOURCE_NAMES
from genet_training import priors
from genet_training.assembly import Assembler, Parts
from genet_training.data.log import Log
from genet_training.models import lightgcn
from genet_training.optim.run import Run
from genet_training.ranker import listwise, popularity, questions
from genet_training.ranker.examples import TOP, Examples, candidates, examples, joined

ITEM_PARTS = 10  # One part in this many of the items is hidden at a time,
HIDDEN_ITEMS, MOST_ITEM_FOLDS = 5000, 5  # until about this many were, in at most this many turns.
NEWCOMERS, MOST_FOLDS = 3000, 8  # Likewise for the users who are hidden from the counts.
NEW_LISTS_SHARE = 4  # A head of new items gets one part in this many of `ranking.lists`.
# Where this share of first events is on popular or trending items, lists draw more of the latter.
TRENDY_SHARE, TRENDY_QUOTA = 0.4, 32
CALIBRATING = 1500  # lists from which the offset of new items is found
LARGEST_OFFSET = 20
MISSING_SCORE = -1e3  # fills a top list that has too few candidates
# The heads of new items learn without the vectors, which have seen the hidden items' events, and
# without what would shift all of one person's new items alike.
_NOT_FOR_NEW = [
    *("sequence", "like_last", "taste", "trained"),
    *parameters(rhythms.pause),
    *parameters(person.leanings),
    *parameters(person.intent),
    *parameters(person.pace),
    *parameters(person.sociability),
]
_NOT_FOR_PROFILE = ["sequence", "taste", "kin"]  # These too have seen the hidden users' events.


@dataclass(frozen=True)
class RankerTrainer:
    """`parts` have learnt all of `log` but the `held_out` events."""

    assembler: Assembler
    log: Log
    held_out: Mask
    parts: Parts
    run: Run

    def train(self, model: Model) -> None:
        """Fit the ranker and the quotas of `model`, which is made of those parts, in place."""
        self.train_strangers(model)
        self.train_routes(model)
        self.train_new_items(model)

    def train_routes(self, model: Model) -> None:
        most, users = self.run.recipe.ranking.lists, len(model.user_ids)
        for head, ask in (
            (Head.NEXT, questions.next_events),
            (Head.RECOMMEND, questions.coming_events),
        ):
            asked = ask(self.log, self.held_out, users, most, self.run.random)
            self._fit(model.ranker, head, self._replayed(model, asked, head), [])

    def train_strangers(self, model: Model) -> None:
        """The heads for people without events. Only times can show how much the present matters."""
        found = self._hidden_users(model)
        if self.log.timed:
            most = self.run.recipe.ranking.lists // NEW_LISTS_SHARE
            asked = questions.first_events(self.log, self.held_out, most, self.run.random)
            described = np.isin(asked.people, np.flatnonzero(_described(model)))
            with_profile = asked._replace(weights=asked.weights * described)
            found.append(self._replayed(model, with_profile, Head.PROFILE))
            anonymous = self._replayed(model, asked, Head.POPULAR)
            popularity.fit(model.ranker, anonymous, priors.withheld(self.run.recipe))
            if len(anonymous.checked) >= TRENDY_SHARE * len(asked.people):
                model.quotas[list(NEW_ITEM_HEADS), SOURCE_NAMES.index("trending")] = TRENDY_QUOTA
        if found:
            self._fit(model.ranker, Head.PROFILE, joined(found), _NOT_FOR_PROFILE)

    def _replayed(self, model: Model, asked: questions.Questions, head: Head) -> Examples:
        return examples(model, asked, head, self.run.random, sent=self.held_out)

    def _hidden_users(self, model: Model) -> list[Examples]:
        """Hide an eighth of the users at a time from the counts, and ask for their items."""
        described, seen, random = _described(model), self.log.where(~self.held_out), self.run.random
        people = random.permutation(
            np.flatnonzero(described & (seen.lengths[: len(described)] > 0))
        )
        if len(people) < listwise.FEWEST_LISTS:
            return []
        size = min(len(people) // MOST_FOLDS, NEWCOMERS)
        found = []
        for start in range(0, min(size * MOST_FOLDS, NEWCOMERS), size):
            fold = people[start : start + size]
            without = self.assembler.recounted(model, seen.where(~np.isin(seen.people, fold)))
            found.append(
                examples(without, questions.newcomers(self.log, fold), Head.PROFILE, random)
            )
        return found

    def train_new_items(self, model: Model) -> None:
        """Hide a tenth of the items at a time, and ask who had them.

        The heads are checked on the last tenth: checked on other people, they would be rewarded
        for memorising which hidden items were hits.
        """
        graph, ranker, random = self.assembler.graph, model.ranker, self.run.random
        part = random.permutation(self.log.shape[1]) % ITEM_PARTS
        if self.assembler.scarce or not (graph.item_edge_count or graph.item_points.any()):
            for head in NEW_ITEM_HEADS:
                _treat_as_old(ranker, head)
            return
        folds = int(np.clip(ITEM_PARTS * HIDDEN_ITEMS // len(part), 2, MOST_ITEM_FOLDS))
        most = self.run.recipe.ranking.lists // NEW_LISTS_SHARE // folds
        found: dict[Head, list[Examples]] = {head: [] for head in NEW_ITEM_HEADS}
        for fold in range(folds):
            new = part == fold
            without = self._without(new)
            for head, new_head in NEW_ITEM_HEADS.items():
                asked = questions.new_items(self.log, new, head == Head.NEXT, most, random)
                lists = examples(without, asked, new_head, random, new)
                lists.checked[:] = fold == folds - 1
                found[head].append(lists)
        for head, new_head in NEW_ITEM_HEADS.items():
            if self._fit(ranker, new_head, joined(found[head]), _NOT_FOR_NEW):
                ranker.offset[new_head] += self._calibrated_offset(without, ranker, head, new)
            else:
                _treat_as_old(ranker, head)

    def _fit(self, ranker: Ranker, head: Head, found: Examples, withheld: list[str]) -> bool:
        return listwise.fit(
            ranker, head, found, withheld + priors.withheld(self.run.recipe), self.run
        )

    def _without(self, new: Mask) -> Model:
        graph, parts = self.assembler.graph, self.parts
        seen = self.log.where(~self.held_out & ~new[self.log.items])
        edges = parts.pretrained[: graph.item_edge_count]
        content = lightgcn.fit_content(
            seen, graph.item_incidence(), edges, parts.long_term.items, self.run
        )
        return self.assembler.model(seen, parts._replace(content=content))

    def _calibrated_offset(self, model: Model, ranker: Ranker, head: Head, new: Mask) -> float:
        """What to add to the scores of new items for them to get their share of top tens."""
        kept, random = ~new[self.log.items], self.run.random
        log, held_out, users = self.log.where(kept), self.held_out[kept], len(model.user_ids)
        held_out &= np.arange(len(log)) > log.starts[log.people]
        asked = questions.next_events(log, held_out, users, CALIBRATING, random)
        gaps = []
        for one in candidates(model, asked, model.quotas[head], new):
            scores, old = (
                scored_for_one(ranker, one.features, one.standing, head),
                one.standing == 0,
            )
            gaps.append(_top(scores[old])[::-1] - _top(scores[~old]))
        offset = np.quantile(gaps, self.run.recipe.ranking.new_share) if gaps else 0
        return float(np.clip(offset, -LARGEST_OFFSET, LARGEST_OFFSET))


def _described(model: Model) -> Mask:
    """The users who have friends or attributes."""
    return np.diff(model.users.friends.starts) + np.diff(model.users.edges.starts) > 0


def _treat_as_old(ranker: Ranker, head: Head) -> None:
    """Where new items could not be learnt, they are scored as old ones that nobody has had."""
    for weights in ranker:
        weights[NEW_ITEM_HEADS[head]] = weights[head]


def _top(scores: Floats) -> Floats:
    """The i-th best new item enters a top ten when it passes the i-th worst old one there."""
    return -np.sort(-np.append(scores, np.full(TOP, MISSING_SCORE)))[:TOP]
