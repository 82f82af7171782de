def test_a_line_is_flagged_for_a_sign_with_no_word(project):
    project.write_lines("Go home.", "Take a ⊗ b here.")

    outcome = project.run()

    assert outcome.err.count("lines.txt:2: no word for ⊗ in en") == 1
    assert "cannot say" not in outcome.err
    assert ["characters_skipped" in row["flags"] for row in project.table("lines")] == [False, True]


def test_the_lexicon_gives_a_sign_its_word(cli, tmp_path):
    (tmp_path / "t.txt").write_text("Take a⊗b.", encoding="utf-8")
    (tmp_path / "words.txt").write_text("⊗ = tensor", encoding="utf-8")

    outcome = cli(
        "text", tmp_path / "t.txt", "--language", "en", "--lexicon", tmp_path / "words.txt", "--json"
    )

    assert (outcome.json["chunks"][0]["spoken"], outcome.err) == ("Take a tensor b.", "")
