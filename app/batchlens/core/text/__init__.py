"""From a corpus to padded batches of token ids."""
