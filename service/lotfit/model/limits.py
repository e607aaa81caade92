"""The bounds that datasets and grammars share."""

DEFAULT_DOMAIN = 100
MIN_DOMAIN = 2
MAX_DOMAIN = 1000

# A product of this many likelihood factors still fits a float at the largest domain.
MAX_EXAMPLES = 50

MAX_FEATURES = 16
MAX_FEATURE_VALUES = 100
# An extension has a bit for each combination of the features' values.
MAX_KINDS = 65_536
MAX_SCENE = 12
MAX_SEQUENCE = 1000
MAX_SHOWN = 500_000
