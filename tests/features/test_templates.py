"""Learning the kinds of message in a stream."""

import copy
import random

import pytest

from replay import templates as benchmark
from streamlof.features.templates import MAX_TEMPLATES, Templates


@pytest.mark.parametrize("wordings", [benchmark.SSH, benchmark.SHOP, benchmark.CHINESE])
def test_messages_with_names_fall_into_their_wordings(wordings):
    messages, truth = map(list, zip(*benchmark.generated(wordings, seed=7), strict=True))
    assert benchmark.accuracy(benchmark.ours(messages), truth) == 1


def test_grouping_accuracy_worked_out_on_paper():
    assert benchmark.accuracy([1, 1, 2, 3, 4, 4], list("aabbcd")) == 2 / 6


@pytest.mark.parametrize(
    ("words", "repeats"),
    [(["started", "paused", "resumed", "stopped"], 1), (["up", "down", "idle", "busy"], 50)],
)
def test_verbs_and_established_wordings_stay_apart(words, repeats):
    templates = Templates()
    for word in words:
        for _ in range(repeats):
            templates.match(f"the main job is {word}")
    assert len(templates.counts) == 4


def test_a_variant_is_new_only_beside_an_established_wording():
    templates = Templates()
    templates.match("link to the database is up")
    templates.match("no such user ann")
    assert not templates.match("no such user bo").is_new
    for _ in range(50):
        templates.match("link to the database is up")
    assert templates.match("link to the database is down").is_new


def test_free_prose_takes_bounded_memory_and_a_copy_goes_on_alike():
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefgh", k=3)) for _ in range(12)]
    messages = [" ".join(rng.choices(words, k=rng.randint(3, 7))) for _ in range(3000)]
    templates = Templates()
    for message in messages[:2000]:
        templates.match(message)
    twin = copy.deepcopy(templates)
    assert list(map(twin.match, messages)) == list(map(templates.match, messages))
    assert len(templates.counts) <= MAX_TEMPLATES
