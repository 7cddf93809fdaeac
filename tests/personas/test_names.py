import numpy as np
import pytest

from tests.personas.handmade import HOME_ALL_DAY, crowd, findings, out, prepare


def personas(days, weekend=False, **options):
    people = [person for day in days for person in (crowd(20, out("work", 9, 17), day) if weekend else crowd(20, day))]
    labels = {"weekend" if weekend else "weekday": np.repeat(range(len(days)), 20)}
    table = findings(prepare(people, **options), labels).table("personas")
    return table.assign(name=table.name.str.replace("\u2013", "-"))


def test_weekday_names():
    split = [("home", 0, 6), ("work", 6, 10), ("home", 10, 16), ("work", 16, 20), ("home", 20, 24)]
    expected = {
        "Early shift, out 06:00-14:00": out("industry", 6, 14),
        "Late shift, out 14:00-22:00": out("retail", 14, 22),
        "Office day, out 09:00-17:30": out("business", 9, 17.5),
        "Hospital day, out 09:00-17:30": out("medical", 9, 17.5),
        "School day, out 08:30-15:00": out("education", 8.5, 15),
        "Part-time mornings, out 08:30-12:30": out("grocery", 8.5, 12.5),
        "Long day, out 07:00-20:00": out("business", 7, 20),
        "Split shift, out 06:00-10:00 and 16:00-20:00": split,
        "Full day: 工場, out 09:00-17:00": out("工場", 9, 17),
        "Home-based, morning errands": out("grocery", 10, 11),
        "At home all day": HOME_ALL_DAY,
    }
    table = personas(list(expected.values()))
    assert table.name.tolist() == list(expected)
    assert (table.description.str.count(r"\.( |$)") == 2).all()


def test_weekend_names():
    days = [out("retail", 12, 16), out("parks", 9, 17), out("eating", 19, 23.5), out("grocery", 10, 11)]
    stems = personas(days, weekend=True).name.str.split(",").str[0]
    assert stems.tolist() == ["Shopping weekend", "Days out", "Nights out", "Quiet weekend at home"]


def test_a_saturday_at_the_weekday_workplace_is_not_shopping():
    shift = out("retail", 9, 17)
    found = findings(
        prepare(crowd(20, shift, shift) + crowd(20, HOME_ALL_DAY, HOME_ALL_DAY)), {"weekend": [0] * 20 + [1] * 20}
    )
    assert found.table("personas").name[0].startswith("Shop work")


def test_namesakes_are_told_apart():
    lunch = [("home", 0, 8), ("work", 8, 12), ("home", 12, 13.5), ("work", 13.5, 17), ("home", 17, 24)]
    assert "home at midday" in personas([out("work", 8, 17), lunch]).name[1]
    assert personas([out("work", 8, 17)] * 3).name.is_unique


def test_where_people_go_tells_namesakes_apart_before_how_far():
    near = [("home", 0, 9), ("parks", 9, 11), ("culture", 11, 12), ("home", 12, 24)]
    # Each new label lies further north.
    roaming = [(f"stop {hour}", hour, hour + 1) for hour in range(20)]
    far = [("home", 0, 9), ("parks", 9, 10), ("culture", 10, 11.9), ("far", 11.9, 12), ("home", 12, 24)]
    names = personas([near, roaming, far]).name
    assert "(more parks)" in names[0] and "(more culture)" in names[2]


def test_without_functions_names_rest_on_roles():
    table = personas([out("x", 6, 14), HOME_ALL_DAY], labels=False)
    assert table.name[0] == "Early shift, out 06:00-14:00"
    assert "one main place" in table.description[0]


def test_check_ins_say_nothing_of_home():
    table = personas([[("gym", 7, 8)], [("bar", 22, 23.5)]])
    assert table.name.tolist() == ["Gym in the morning", "Bar at night"]
    assert not table.description.str.contains("home").any()


@pytest.mark.parametrize("verdict", ["weak", "none"])
def test_only_a_finding_is_named(verdict):
    prepared = prepare(crowd(30, out("work", 8, 17)) + crowd(30, HOME_ALL_DAY))
    names = findings(prepared, {"weekday": [0] * 30 + [1] * 30}, verdict).table("personas").name.tolist()
    assert (names == ["Group 0", "Group 1"]) == (verdict == "none")
