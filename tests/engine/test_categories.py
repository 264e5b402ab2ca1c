from locpromo.engine.categories import categories_named, spellings_of

NAMES = ("Café", "CAFE", "Cafeteria", "Men's Store", "Gym / Fitness", "?", "!")


def test_spellings_differ_in_capitals_accents_and_punctuation():
    assert spellings_of("Café", NAMES) == ["Café", "CAFE"]
    assert spellings_of("mens store", NAMES) == spellings_of("Men’s Store", NAMES) == ["Men's Store"]
    assert spellings_of("gym/fitness", NAMES) == ["Gym / Fitness"]
    assert spellings_of("?", NAMES) == ["?"]


def test_an_exact_name_is_preferred_to_other_spellings():
    assert [categories_named(NAMES, name) for name in ("CAFE", "cafe", "Zoo")] == [[1], [0, 1], []]
