"""See what a sequence model is fed, and what is wrong with it."""
