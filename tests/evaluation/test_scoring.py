import numpy as np
import pytest

from genet_core.query import Listing, Query
from genet_training.evaluation.baselines import baselines, ranking
from genet_training.evaluation.questions import Split, with_sampled_negatives
from genet_training.evaluation.scoring import score
from genet_training.evaluation.splits import SPLITS
from tests.evaluation.tables import dataset
from tests.synthetic import shop


def ndcg(result, group="all"):
    return result.groups[group].metrics["NDCG@10"].mean


@pytest.mark.parametrize("sampled", [False, True])
def test_a_constant_scorer_scores_nothing_even_with_the_answer_first(sampled):
    split = SPLITS["leave-one-out"](shop())
    questions = split.questions["/recommend"]
    questions = with_sampled_negatives(questions, split) if sampled else questions
    answers = {one.person: one.answers for one in questions}

    def answer_first(lead):
        def listing(query):
            pool = query.candidates or split.catalogue
            items = sorted(pool, key=lambda item: item not in answers[query.user_id])[: query.k]
            return Listing(items, [lead] + [0.0] * (len(items) - 1), "history")

        return lambda queries: list(map(listing, queries))

    assert ndcg(score(answer_first(lead=1.0), questions, split)) == 1
    assert max(score(answer_first(lead=0.0), questions, split).recall_curve) == 0


def test_groups_and_coverage():
    split = SPLITS["leave-one-out"](dataset({"ann": "abcda", "bob": "bcd", "cy": "cbd"}))
    result = score(
        lambda queries: [Listing(["a", "b"], [2.0, 1.0], "popular") for _ in queries],
        split.questions["/recommend"],
        split,
    )
    assert {
        name: (group.questions, ndcg(result, name)) for name, group in result.groups.items()
    } == {
        "all": (3, pytest.approx(1 / 3)),
        "new targets": (2, 0),
        "repeated targets": (1, 1),
        "light users": (2, 0),
        "heavy users": (1, 1),
    }
    assert result.coverage == pytest.approx(2 / 4)


def test_a_list_that_repeats_an_item_is_refused():
    split = SPLITS["leave-one-out"](dataset({"ann": "abc"}))
    twice = Listing(["c", "c"], [2.0, 1.0], "popular")
    with pytest.raises(ValueError, match="distinct"):
        score(lambda _: [twice], split.questions["/recommend"], split)


def test_each_baseline_follows_its_own_idea():
    others = {"u": "abp", "v": "ab", "w": "pq", "x": "pq", "y": "pr", "z": "pr"}
    split = SPLITS["leave-one-out"](dataset({"ann": "sat"}))
    makers = baselines(Split(dataset({"ann": "sa"} | others), split.questions))
    query = Query("next", "ann", k=2)
    firsts = {name: maker([query])[0].item_ids for name, maker in makers.items()}
    assert firsts["popularity"][0] == "p"
    assert firsts["own history"] == ["a", "s"]
    assert firsts["item neighbours"] == ["b", "p"]


def test_seen_items_are_offered_only_where_people_repeat():
    def first(history):
        split = Split(dataset({"ann": history, "bob": "c"}), {})
        maker = ranking(split, lambda _: np.array([[3.0, 2.0, 1.0]]))
        return maker([Query(user_id="ann", k=1)])[0].item_ids

    assert (first("ab"), first("aba")) == (["c"], ["a"])


@pytest.mark.parametrize(
    ("name", "baseline"),
    [
        ("top-n", "item neighbours"),
        ("new-items", "similar attributes"),
        ("new-users", "friends' items"),
    ],
)
def test_a_personal_baseline_beats_popularity_where_tastes_differ(name, baseline):
    split = SPLITS[name](shop())
    questions, makers = list(split.questions.values())[-1], baselines(split)
    popular = ndcg(score(makers["popularity"], questions, split))
    assert ndcg(score(makers[baseline], questions, split)) > popular + 0.02
