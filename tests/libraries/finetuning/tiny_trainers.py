"""Real trainers around models and a tokenizer that are built on the spot."""

import random

import datasets
import tokenizers
import torch
import transformers
import trl

WORDS = [f"w{number}" for number in range(60)]
SPECIALS = ["<pad>", "<unk>", "<s>", "</s>", "<mask>", "<user>", "<assistant>"]
SIZE = len(SPECIALS) + len(WORDS)
TEMPLATE = (
    "{% for m in messages %}<{{ m.role }}> {% if m.role == 'assistant' %}{% generation %}"
    "{{ m.content }} </s>{% endgeneration %} {% else %}{{ m.content }} </s> {% endif %}{% endfor %}"
    "{% if add_generation_prompt %}<assistant> {% endif %}"
)
IDS = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
LAYERS = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}


def tokenizer(around="<s> $A", **options):
    vocabulary = {token: number for number, token in enumerate(SPECIALS + WORDS)}
    core = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
    core.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    core.post_processor = tokenizers.processors.TemplateProcessing(
        around, "<s> $A </s> $B:1 </s>:1", [("<s>", 2), ("</s>", 3)]
    )
    core.add_special_tokens(SPECIALS)
    names = dict(zip(["pad", "unk", "bos", "eos", "mask"], SPECIALS, strict=False))
    named = {f"{name}_token": token for name, token in names.items()}
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, **named | {"chat_template": TEMPLATE} | options
    )


def closing_tokenizer(**options):
    """For plain texts."""
    return tokenizer("<s> $A </s>", chat_template=None, **options)


def texts(count=16, seed=0, longest=14):
    draw = random.Random(seed)
    return [" ".join(draw.choices(WORDS, k=draw.randint(4, longest))) for _ in range(count)]


def table(**columns):
    return datasets.Dataset.from_dict(columns)


def encoded(own, *, seed=0, longest=14, **more):
    return table(**own(texts(seed=seed, longest=longest)), **more)


def model(family="Llama", head="ForCausalLM", **options):
    torch.manual_seed(0)
    sizes = {"vocab_size": SIZE, "num_attention_heads": 2, **LAYERS, **IDS}
    if family in ("Bart", "T5"):
        sizes |= {"decoder_start_token_id": 0, "num_decoder_layers": 1, "d_ff": 32, "d_kv": 8}
        sizes |= {"decoder_layers": 1, "decoder_attention_heads": 2}
    config = getattr(transformers, f"{family}Config")(**sizes | options)
    return getattr(transformers, family + head)(config)


def arguments(kind=transformers.TrainingArguments, **options):
    quiet = {"report_to": [], "save_strategy": "no", "disable_tqdm": True, "bf16": False}
    usual = {"use_cpu": True, "per_device_train_batch_size": 4, "num_train_epochs": 2}
    return kind("run", **quiet | usual | options)


def trainer(own_model, own_tokenizer, collator=None, data=None, held_out=None, **options):
    kind = options.pop("kind", transformers.Trainer)
    return kind(
        own_model,
        arguments(**options),
        collator,
        encoded(own_tokenizer) if data is None else data,
        held_out,
        processing_class=own_tokenizer,
    )


def language_model(own_model=None, own_tokenizer=None, *, mlm=False, **options):
    own_tokenizer = own_tokenizer or closing_tokenizer()
    collator = transformers.DataCollatorForLanguageModeling(own_tokenizer, mlm=mlm)
    return trainer(own_model or model(), own_tokenizer, collator, **options)


def flattened(own_model=None, *, collator=None, **options):
    collator = collator or transformers.DataCollatorWithFlattening(return_flash_attn_kwargs=True)
    return trainer(own_model or model(), closing_tokenizer(), collator, **options)


def chats(role, seed, **options):
    return [[{"role": role, "content": text}] for text in texts(seed=seed, **options)]


def conversations(**options):
    pairs = zip(chats("user", 0, **options), chats("assistant", 1), strict=True)
    return table(messages=[question + answer for question, answer in pairs])


def preferences(ties=0):
    chosen = chats("assistant", 1)
    rejected = chosen[:ties] + chats("assistant", 2)[ties:]
    return table(prompt=chats("user", 0), chosen=chosen, rejected=rejected)


def of_trl(name, data, own_model=None, *, own_tokenizer=None, more=None, **options):
    return getattr(trl, f"{name}Trainer")(
        own_model or model(),
        args=arguments(getattr(trl, f"{name}Config"), **options),
        train_dataset=data,
        processing_class=own_tokenizer or tokenizer(),
        **more or {},
    )
