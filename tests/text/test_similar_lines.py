from besttake.text.similar_lines import match_lines


def test_a_line_is_found_by_more_than_half_of_its_words_in_any_script():
    old = ["The bus is late.", "Good morning.", "我们明天去北京", "It is so.", "Kept."]
    new = [
        "Kept.",
        "the bus is EARLY!",
        "Good night.",
        "我们今天去北京",
        "It is so long a line that it is another.",
    ]
    assert match_lines(old, new) == {old[0]: new[1], old[2]: new[3], "Kept.": "Kept."}


def test_a_line_stands_for_only_one_of_its_near_twins():
    old = [f"This is line {number}." for number in range(100)]
    assert len(match_lines(old, old[:3])) == 3
    assert len(match_lines(old, ["This is line X."])) == 1
    assert match_lines(old, [text.replace("line", "row") for text in old])[old[77]] == "This is row 77."
