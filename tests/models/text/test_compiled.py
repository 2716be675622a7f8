from nextact_models.text import compiled, overlap, words


def test_compiled_code_is_stale_once_a_module_that_it_imports_has_changed(tmp_path, monkeypatch):
    stamp = overlap.overlaps._cache._cache_file._source_stamp
    assert stamp == compiled._digest(overlap.__name__)
    edited = tmp_path / "words.py"
    edited.write_text("CONTENT = 2")
    monkeypatch.setattr(words, "__file__", str(edited))
    compiled._digest.cache_clear()
    try:
        assert compiled._digest(overlap.__name__) != stamp
    finally:
        compiled._digest.cache_clear()
