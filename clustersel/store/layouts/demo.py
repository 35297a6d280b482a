"""The arrays that the demo adds to its results."""

import numpy as np

from clustersel.store.arrays import Variable


class Demo:
    """The planted answers, which stand beside some columns of both runs."""

    TRUE_S = Variable("true_s", ("motif",), np.float64, "of the planted copies")
    SELECTED = Variable("selected", ("site",), np.bool_, "whether it evolved under selection")
