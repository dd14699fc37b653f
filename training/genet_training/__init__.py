"""Tables in, model out."""

import os

# For torch: without huge pages, a large tensor takes longer to map than to compute.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
