"""The bounds that datasets and grammars share."""

DEFAULT_DOMAIN = 100
MIN_DOMAIN = 2
MAX_DOMAIN = 1000

# A product of this many likelihood factors still fits a float at the largest domain.
MAX_EXAMPLES = 50

MAX_FEATURES = 16
MAX_CHOICES = 5000
MAX_SEQUENCE = 1000
MAX_SHOWN = 500_000
