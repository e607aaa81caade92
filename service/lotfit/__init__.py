"""Infer the rule probabilities of a language of thought from number-game judgements."""
