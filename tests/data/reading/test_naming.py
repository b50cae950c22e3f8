"""Which words of a folder's names are the classes, and which the domains."""

import pytest

from harda.data.reading.sorting import Item, find_domains


def sorted_out(paths):
    """Each recording as domain:label, and the questions. A path that ends in a slash is a recording's folder."""
    items = [Item(tuple(path.split("/")[:-1]), path.split("/")[-1]) for path in paths]
    questions = []
    find_domains(items, "set", "auto", [], questions.append)
    return [f"{each.domain}:{each.label}" for each in items], questions


def crossed(form, first, second):
    return " ".join(form.format(one, other) for one in first.split() for other in second.split())


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("anna/anna_walk.csv anna/anna_flick.csv", "anna:walk anna:flick"),
        (
            "p1/anna_flick.csv p1/anna_swirl.csv p2/ben_flick.csv p2/ben_swirl.csv",
            crossed("{}:{}", "p1 p2", "flick swirl"),
        ),
        ("p1/brush_teeth.csv p1/brush_hair.csv p2/monday.csv", "p1:brush_teeth p1:brush_hair p2:"),
        (crossed("p1/{}-{}.csv", "flick swirl", "aa ab"), "p1:flick p1:flick p1:swirl p1:swirl"),
        (crossed("p1/{}_{}.csv", "flick swirl", "hand pocket"), "p1:flick p1:flick p1:swirl p1:swirl"),
        (crossed("p1/{}_{}.csv", "tilt roll", "left right"), crossed("p1:{}_{}", "tilt roll", "left right")),
        (crossed("p1/{}_{}.csv", "sit stand", "talking eating"), crossed("p1:{}_{}", "sit stand", "talking eating")),
        ("p1/walk.csv p1/walk_upstairs.csv p1/jumping_jacks.csv", "p1:walk p1:walk_upstairs p1:jumping_jacks"),
        ("p1/notSeriousFall.csv p1/seriousFall.csv", "p1:notSeriousFall p1:seriousFall"),
        ("p1/data_punching_0.csv p1/data_waving_1.csv", "p1:punching p1:waving"),
        ("p1/lying_32056381-5cf8-4b29-bd6b-933a7fe3a82d.csv p1/flick.8f3a.ingestion-abc.json", "p1:lying p1:flick"),
        (crossed("p1/{}.json.5vn0qc5r.ingestion-{}.json", "Idle Lift", "a b"), "p1:Idle p1:Idle p1:Lift p1:Lift"),
        ("p1/flick.txt.csv p1/swirl.txt.csv", "p1:flick p1:swirl"),
        (crossed("p1/{}/{}.csv", "iphone pixel", "walk sit"), "p1:walk p1:sit p1:walk p1:sit"),
        ("p1/drill1/1.csv p1/drill2/1.csv", "p1:drill1 p1:drill2"),
        (crossed("{}/{}.csv", "flick swirl", "s1 s2"), "s1:flick s2:flick s1:swirl s2:swirl"),
        ("p1/come1.csv p1/go1.csv p1/go2.csv", "p1:come p1:go p1:go"),
        (crossed("Al/Al.{}.{}.csv", "FP Face", "Jumping Walking"), "Al:Jumping Al:Walking Al:Jumping Al:Walking"),
        (crossed("p1/{}_{}.csv", "turn turn180", "1 2"), "p1:turn p1:turn p1:turn180 p1:turn180"),
        ("walk/user_1.csv walk/user_2.csv sit/user_3.csv", "set:walk set:walk set:sit"),
        (crossed("{}/{}.csv", "living dining", "walk sit"), crossed("{}:{}", "living dining", "walk sit")),
        (crossed("{}/{}.csv", "xiaoming bob", "flick swirl"), crossed("{}:{}", "xiaoming bob", "flick swirl")),
        ("walk_1min_ali.csv sit_1min_ali.csv walk_1min_bea.csv sit_45sec_bea.csv", "ali:walk ali:sit bea:walk bea:sit"),
        ("p1/t1.csv p1/t2.csv", "p1: p1:"),
        (crossed("{}/{}.csv", "walk flick", "1 2"), "set:walk set:walk set:flick set:flick"),
        (crossed("{0}/{1}_{0}_3.csv", "walk run", "anna ben"), "anna:walk ben:walk anna:run ben:run"),
        (crossed("{}{}BackPocket.csv", "AM MP", "Jumping Walking"), crossed("{}:{}", "AM MP", "Jumping Walking")),
        (crossed("{}_{}_2.csv", "male1 male2", "walk flick"), crossed("{}:{}", "male1 male2", "walk flick")),
        (crossed("subject_{}_{}.csv", "1 2", "flick swirl"), crossed("subject_{}:{}", "1 2", "flick swirl")),
        (crossed("{}_{}_01-2024-03-15_10-01-30/", "walk sit", "A B"), "A:walk B:walk A:sit B:sit"),
    ],
)
def test_fields_are_weighed_against_each_other(paths, expected):
    assert sorted_out(paths.split()) == (expected.split(), [])


def test_classes_that_differ_only_by_unknown_words_are_pointed_out():
    notes = []
    find_domains([Item(("p1",), name) for name in ("jump_ben", "jump_cy", "walk")], "set", "auto", notes, pytest.fail)
    assert any("jump_ben, jump_cy are different classes" in note for note in notes)


@pytest.mark.parametrize(
    "paths",
    [
        crossed("p1/{}_{}.csv", "flick swirl", "anna ben"),
        crossed("{}_{}.csv", "flick swirl", "anna ben"),
        "flick.csv swirl.csv",
    ],
)
def test_a_class_with_no_support_is_a_question(paths):
    found, (question,) = sorted_out(paths.split())
    assert all(each.endswith(":None") for each in found)
    assert "Which is the class" in question and "--pattern" in question
