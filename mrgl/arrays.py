"""Names for the array types that the library passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]

# glibc gives freed memory back to the system until it has seen one block this large freed. Without that,
# fresh pages for temporaries take a fifth of a first fit's time. The block is never touched.
np.empty(31 << 20, np.uint8)
