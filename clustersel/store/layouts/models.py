"""The arrays of sequences, of a gkm-SVM and of its training."""

import numpy as np

from clustersel.store.arrays import Variable


class Weights:
    WEIGHT = Variable("weight", ("kmer",), np.float32, "of every k-mer, in alphabetical order")


class Text:
    """Sequences, end to end."""

    BASES = Variable("bases", ("base",), np.uint8, "0 to 3 are A, C, G and T; 4 is unknown")
    OFFSETS = Variable("offsets", ("edge",), np.int64, "where each sequence starts; then the end")


class Examples:
    """What a model is trained on. Their bases are a `Text`."""

    EXAMPLE = Variable("example", ("example",), str, "positives, then negatives")
    LABEL = Variable("label", ("example",), np.int8, "1 for a positive, -1 for a negative")
    FOLD = Variable("fold", ("example",), np.int64, "the fold that holds it out")
    HELD_OUT = Variable("held_out_score", ("example",), np.float64, "by its fold's model")


class Svm:
    """A model. Its support vectors are a `Text`."""

    COEFFICIENT = Variable("coefficient", ("support_vector",), np.float64, "y times alpha")
    RHO = Variable("rho", ("intercept",), np.float64, "subtracted from every score")


class TrainingWork:
    SCORES = Variable("scores", ("example",), np.float64, "one model's, of every example")
