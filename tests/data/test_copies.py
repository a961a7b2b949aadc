from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from made_up import world

import labelkin
from labelkin.data.copies import Copies, find_copies
from labelkin.data.encoded import NONE, Labels


def sentences(size, seed=0, length=10):
    letters = np.random.default_rng(seed).choice(list("abcdefghijklmnop"), (size, length, 5))
    return [" ".join(map("".join, row)) for row in letters]


def numbers(size=200, width=8):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(size, width))).add_prefix("x")


def copies_of(items, label="a", **options):
    items = items.reset_index(drop=True).assign(label=label)
    return find_copies(labelkin.Dataset(items, **options).encoding.arrays)


def joined(groups):
    return {(int(first), item) for item, first in enumerate(groups) if first != item}


def test_retyped_texts_are_copies_in_any_script():
    texts = [*sentences(300), "数据集里的错误标签会让模型学到错误的东西，所以要先检查一遍再训练"]  # noqa: RUF001
    edited = [texts[0].upper() + " !", f"Re: {texts[1]}", texts[2][:20] + texts[2][21:]]
    edited += [texts[300] + "吧", f"Re: {texts[3]} ok", "", ""]
    copies = copies_of(pd.DataFrame({"text": texts + edited}), text="text")
    assert joined(copies.families) == {(0, 301), (1, 302), (2, 303), (300, 304), (3, 305)}


@pytest.mark.parametrize("place", range(7))
def test_a_short_text_is_held_out_with_one_that_has_a_word_changed_or_added(place):
    texts = sentences(200, length=6)
    edited = [" ".join([*w[:place], "thanks", *w[place + 1 :]]) for w in map(str.split, texts)]
    copies = copies_of(pd.DataFrame({"text": texts + edited}), text="text")
    assert list(copies.groups) == list(range(200)) * 2


def test_the_same_few_words_in_another_order_are_no_copy():
    assert not joined(copies_of(world(200).items, text="text").families)


def test_two_questions_about_one_passage_are_no_copies():
    passages, questions = sentences(20, length=80) * 2, sentences(40, seed=1, length=3)
    items = pd.DataFrame({"passage": passages, "question": questions}).iloc[[*range(40), 3]]
    assert joined(copies_of(items, text=["passage", "question"]).groups) == {(3, 40)}


def test_a_template_that_makes_up_a_class_is_listed_but_not_held_out():
    texts = [f"your parcel has left our warehouse and will be with you soon {n}" for n in range(40)]
    copies = copies_of(pd.DataFrame({"text": [*texts, texts[5]]}), text="text")
    assert not copies.families.any()
    assert joined(copies.groups) == {(5, 40)}


def test_many_copies_that_were_labelled_one_by_one_are_evidence_for_each_other():
    labels = np.where(np.arange(200 * 12) == 200, "b", "a")
    groups = copies_of(pd.concat([numbers()] * 12), labels).groups.reshape(12, 200)
    assert len(set(groups[:, 0])) == 12
    assert (groups[:, 1:] == np.arange(1, 200)).all()


@pytest.mark.parametrize(
    "own",
    [
        {},
        {"at": pd.date_range("2024", periods=600, freq="h").astype(str)},
        {"seconds": np.random.default_rng(1).random(600)},
        {"file": [f"scans/2024/page{n}.png" for n in range(600)]},
    ],
    ids=["plain", "date", "number", "path"],
)
def test_repeated_rows_are_copies_beside_a_column_of_their_own(own):
    items = pd.concat([numbers(width=4)] * 3).assign(**own)
    assert list(copies_of(items).groups) == list(range(200)) * 3


@pytest.mark.parametrize("kind", ["stamps", "note"])
def test_repeated_rows_are_held_out_together_beside_several_stamps_or_a_note(kind):
    rng = np.random.default_rng(1)
    own = (
        {"u": rng.random(600), "v": rng.random(600)} if kind == "stamps" else {"t": sentences(600)}
    )
    assert list(copies_of(pd.concat([numbers()] * 3).assign(**own)).groups) == list(range(200)) * 3


def test_rounded_rows_are_copies_even_where_a_column_is_rounded_away():
    table = numbers() * np.logspace(-3, 2, 8)
    assert list(copies_of(pd.concat([table, table.round(2)])).groups) == list(range(200)) * 2


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("width", "times"), [(8, 2), (64, 4), (64, 30)])
def test_jittered_points_are_copies(form, width, times):
    points = np.tile(numbers(60, width), (times, 1))
    points += 0.01 * np.random.default_rng(1).normal(size=points.shape)
    copies = copies_of(pd.DataFrame(index=range(len(points))), features=form(points))
    assert list(copies.groups) == list(range(60)) * times


def test_near_copies_of_three_embeddings_are_listed():
    points = np.tile(numbers(3, 64), (60, 1)) + 0.02 * numbers(180, 64).to_numpy()
    copies = copies_of(pd.DataFrame(index=range(180)), features=points)
    assert list(copies.families) == [0, 1, 2] * 60


@pytest.mark.parametrize("width", [1, 2, 8, 64])
def test_honest_neighbours_are_seldom_joined(width):
    clouds = numbers(1500, width) + 6 * (np.arange(1500) % 3)[:, None]
    assert len(joined(copies_of(clouds).groups)) <= 15


def test_rows_that_are_equal_or_adjacent_by_chance_are_no_copies():
    coarse = copies_of(pd.DataFrame(np.random.default_rng(0).integers(3, size=(300, 3))))
    assert coarse.coarse
    grid = copies_of(pd.DataFrame(np.indices((4,) * 5).reshape(5, -1).T))
    assert not joined(coarse.groups) | joined(coarse.families) | joined(grid.groups)


def test_a_rival_has_equal_content_and_another_label():
    copies = copies_of(numbers().iloc[[*range(200), 0, 1, 2]])
    rivals = copies.rivals(np.array([0] * 200 + [1, 0, NONE]))
    assert {item: rivals[item] for item in np.flatnonzero(rivals != NONE)} == {0: 200, 200: 0}


@pytest.mark.parametrize("seed", range(5))
def test_the_closest_copy_of_another_kind_is_as_by_brute_force(seed):
    rng = np.random.default_rng(seed)
    first = np.concatenate([np.arange(12), rng.integers(12, size=28)])
    pairs, alike = np.array([[0, 1, 2, 7], [1, 2, 5, 8]]), np.array([0.9, 0.8, 0.85, 0.95])
    near = np.eye(12)
    near[tuple(pairs)] = near[tuple(pairs[::-1])] = alike
    asking, offered, kind = rng.random(40) < 0.7, rng.random(40) < 0.6, rng.integers(3, size=40)
    table = near[first][:, first] * np.outer(asking, offered) * (kind != kind[:, None])
    item, other, score = Copies(first, first, pairs, alike, first).closest(asking, offered, kind)
    assert set(item) == set(np.flatnonzero(table.any(axis=1)))
    assert list(score) == list(table[item, other]) == list(table[item].max(axis=1))


def test_one_search_serves_other_labels_but_not_other_content():
    items = pd.concat([numbers()] * 12).reset_index(drop=True).assign(label="a")
    data = labelkin.Dataset(items).encoding.arrays
    found = find_copies(data)
    relabelled = find_copies(replace(data, labels=Labels.unreviewed(np.arange(len(data)) // 200)))
    assert relabelled.first is found.first
    assert (len(set(found.groups)), len(set(relabelled.groups))) == (200, 2400)
    assert list(find_copies(data.subset(np.arange(100, 400))).groups[200:]) == list(range(100))
    assert not joined(find_copies(data.without(list(items))).groups)
    assert not joined(find_copies(replace(data, content=(), columns=None)).groups)
