from importlib.resources import files

import accelerate
import datasets
import pytest
import tokenizers
import torch
import transformers
from torch.utils.data import DataLoader

import batchlens
from batchlens.core.recipe import Recipe
from batchlens.readers.opening import open_feed
from tests.api.test_isolation import train
from tests.tiny_tokenizer import word_pieces


def table():
    return datasets.Dataset.from_dict({"input_ids": [[2, 5 + n % 3, 6, 7, 3] for n in range(40)]})


def masking(**options):
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(word_pieces()),
        pad_token="[PAD]",
        mask_token="[MASK]",
    )
    collator = transformers.DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.5, seed=3)
    return DataLoader(table(), 8, collate_fn=lambda rows: dict(collator(rows)), **options)


LOADERS = {
    "seeded collator": masking,
    "seeded collator in workers": lambda: masking(num_workers=2, persistent_workers=True),
    "stream": lambda: DataLoader(
        table().to_iterable_dataset(4).shuffle(1, buffer_size=9).with_format("torch"), 8
    ),
    "prepared": lambda: accelerate.Accelerator(cpu=True).prepare(masking(shuffle=True)),
}


@pytest.mark.parametrize("name", LOADERS)
def test_checking_changes_nothing(name):
    assert train(LOADERS[name](), batchlens.check) == train(LOADERS[name](), lambda _: None)


def test_a_stream_resumes_from_where_training_was():
    stream = table().to_iterable_dataset().with_format("torch")
    batches = iter(DataLoader(stream, 8))
    next(batches)
    state = stream.state_dict()
    batchlens.check(DataLoader(stream, 8))
    assert stream.state_dict() == state


def test_checking_inside_the_loop_does_not_end_an_accumulation():
    accelerator = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=3)
    loader = accelerator.prepare(masking())
    ends = []
    for _ in loader:
        batchlens.check(loader)
        ends.append(accelerator.gradient_state.end_of_dataloader)
    assert ends == [False] * 4 + [True]


def test_a_mistral_tokenizer(tmp_path):
    path = files("mistral_common") / "data" / "tekken_240911.json"
    tokenizer = transformers.MistralCommonBackend(str(path))
    text = "Tea for two, 茶 and 🫖."
    ids = tokenizer.encode(text)
    batch = {"input_ids": torch.tensor([[tokenizer.bos_token_id, *ids]])}
    assert batchlens.check(batch, tokenizer=tokenizer).codes == ["double-bos"]
    list(batchlens.record([batch], tmp_path / "run", tokenizer=tokenizer))
    assert batchlens.check(tmp_path / "run").codes == ["double-bos"]
    lexicon = open_feed(tmp_path / "run", Recipe()).lexicon
    assert (len(lexicon), lexicon.decode(ids[1:])) == (len(tokenizer), text)
    (tmp_path / "corpus.txt").write_text(text, encoding="utf-8")
    loaded = batchlens.load(tmp_path / "corpus.txt", tokenizer=tokenizer).dataset()[0]
    assert loaded["input_ids"].tolist()[: len(ids)] == ids
