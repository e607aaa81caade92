"""The language of grammars: its syntax, its primitives and its one evaluator."""
