"""What an export's signatures and their clients agree on. It needs no TensorFlow."""

from tf_introvnmt.inference.checks import MAX_SEED

MODEL_NAME = "introvnmt"  # in a server's routes, unless another is given
REVERSE = "reverse_"  # before the name of each signature of a second direction
MAX_ROWS = 1024  # in one request, to the preview or under our batching.config

# A server merges its clients' rows into one batch, so one row must not hold up the others for long.
MAX_ROW_BYTES = 32_768
ROW_BYTES_RANGE = 256, 8_000_000  # of that limit; the most holds any line that can be read
BYTES_PER_PIECE = 2  # the limit in pieces is this much lower: noise has more of them than text has
BYTES_PER_SENTENCE = 16  # and that in sentences, each of which is a search of its own

# An error would fail the whole batch, so a row over a limit is marked by this score.
REFUSED = -1e9
REFUSED_PAIR = {"log_prob": REFUSED, "tokens": 0, "kl": -REFUSED, "quality": 0.0}

SEED_STRIDE = MAX_SEED + 1  # the seed s + i * SEED_STRIDE gives sample i of `translate --seed=s`
