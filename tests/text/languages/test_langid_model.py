import lzma

import py3langid
import pytest

from besttake.text.languages import langid_model

TEXTS = ["The bus came late.", "Le bus est arrivé en retard.", "公交车晚点了。", "Autobus je kasnio.", ""]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(langid_model, "user_cache_path", lambda name: tmp_path / "cache")
    return tmp_path / "cache"


def assert_ranks_as_the_library_does():
    identifier = langid_model.load_identifier.__wrapped__()
    assert [identifier.rank(text) for text in TEXTS] == [py3langid.rank(text) for text in TEXTS]


@pytest.mark.slow
def test_the_model_is_unpacked_once_and_again_if_its_copy_is_cut_short(cache, monkeypatch):
    assert_ranks_as_the_library_does()
    (copy,) = (cache / "langid").iterdir()
    with copy.open("rb+") as file:
        file.truncate(1 << 20)
    assert_ranks_as_the_library_does()
    monkeypatch.delattr(lzma, "open")
    assert_ranks_as_the_library_does()
    copy.unlink()


@pytest.mark.slow
def test_a_cache_that_cannot_be_written_changes_no_result(cache):
    cache.write_text("a file where the folder would be")
    assert_ranks_as_the_library_does()
