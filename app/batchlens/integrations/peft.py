"""PEFT's adapters. LoRA changes nothing that matters here; a learned prompt takes up steps."""

from batchlens.integrations.setup import Setup, descends_from


def describe(setup: Setup) -> None:
    if not descends_from(setup.model, "peft", "PeftModel"):
        return
    config = setup.model.active_peft_config
    steps = config.num_virtual_tokens if config.is_prompt_learning else 0
    # A prefix enters as keys and values, so it has positions but no outputs.
    setup.virtual_steps = 0 if config.peft_type == "PREFIX_TUNING" else steps
    positions = setup.measured.facts.get("max_positions")
    if steps and isinstance(positions, int):
        setup.measured.learn("the adapter", {"max_positions": max(positions - steps, 1)})
