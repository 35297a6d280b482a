"""Limits on what users may ask for, which the options need before any heavy library is loaded."""

MAX_K = 12  # bases in a k-mer, or in a window of the SVM
MAX_SITE = 1_000_000  # bases in a binding site
MAX_FOLDS = 100  # of a cross-validation
