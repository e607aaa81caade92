"""lotfit beside its peers and its targets. Run with `python -m benchmarks`."""

import os

# As in a worker, and for the peers alike. It must be set before NumPy loads.
os.environ.update(dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1"))
