import json

import pytest
from huggingface_hub import constants

import batchlens
from batchlens.cli import main
from batchlens.core.errors import InputError
from batchlens.readers.subwords import load_subwords
from tests.mock_hub import FILES, NAME, NEW, OLD, PAD_IDS, mock_hub


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mock_hub(tmp_path, monkeypatch) as hub:
        yield hub


@pytest.mark.parametrize(
    "cached",
    [
        (),
        ("config.json",),
        ("tokenizer.json",),
        ("tokenizer_config.json",),
        ("tokenizer.json", "tokenizer_config.json"),
    ],
    ids=str,
)
def test_the_users_cache_stays_as_it_is_and_decides_the_revision(hub, cached):
    hub.put_in_cache(*cached)
    before = hub.cache_content()
    assert load_subwords(NAME).specials.pad == PAD_IDS[OLD]
    assert hub.cache_content() == before
    assert bool(hub.asked) == (len(cached) < 2)


def test_a_new_name_is_downloaded_once_and_outside_the_users_cache(hub):
    assert load_subwords(NAME).specials.pad == PAD_IDS[NEW]
    hub.asked.clear()
    assert len(load_subwords(NAME)) == 10
    assert (hub.asked, hub.cache_content()) == ([], {})


def test_offline_what_is_cached_is_used(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="HF_HUB_OFFLINE"):
        load_subwords(NAME)
    hub.put_in_cache("tokenizer.json")
    assert (len(load_subwords(NAME)), hub.asked) == (10, [])


@pytest.mark.parametrize(
    "name", ["word", "white-space", "tokenizer2", "runs/gone", "gone/tokenizer.json", "./gpt2", ""]
)
def test_a_slip_of_the_hand_downloads_nothing(hub, tmp_path, name):
    (tmp_path / "runs").mkdir()
    with pytest.raises(InputError, match="tokenizer"):
        load_subwords(name)
    assert not hub.asked


@pytest.mark.parametrize("name", ["nobody/nothing", "gpt2"])
def test_a_name_that_the_hub_lacks_gets_a_message(hub, name):
    with pytest.raises(InputError, match="fetching it from Hugging Face failed"):
        load_subwords(name)


def test_a_recipe_downloads_only_what_the_user_names_too(hub, tmp_path, capsys):
    (tmp_path / "c.txt").write_text("green tea\n")
    recipe = {"format": "batchlens-recipe", "version": 1, "source": "c.txt"}
    (tmp_path / "r.batchlens").write_text(json.dumps(recipe | {"settings": {"tokenizer": NAME}}))
    assert main(["describe", "r.batchlens"]) == 2
    assert f"--tokenizer '{NAME}'" in capsys.readouterr().err
    for call in (batchlens.load, batchlens.check):
        with pytest.raises(InputError, match=f"tokenizer= ?'{NAME}'"):
            call("r.batchlens")
    assert not hub.asked
    assert main(["describe", "r.batchlens", "--tokenizer", NAME]) == 0
    assert main(["describe", "r.batchlens"]) == 0


@pytest.mark.parametrize("cached", [(), ("config.json",), ("vocab.json",)], ids=str)
def test_a_model_with_no_definition_leaves_the_cache_alone_too(hub, monkeypatch, cached):
    pytest.importorskip("transformers")
    files = {"config.json": '{"model_type": "wav2vec2"}', "vocab.json": '{"<pad>": 0, "A": 1}'}
    monkeypatch.setitem(FILES, OLD, files)
    hub.put_in_cache(*cached)
    before = hub.cache_content()
    assert load_subwords(NAME).encode(["AA"]) == [[1, 1]]
    hub.asked.clear()
    assert load_subwords(NAME).token(1) == "A"
    assert (hub.cache_content(), hub.asked) == (before, [])
