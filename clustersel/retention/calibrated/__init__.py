"""The default estimator, which counts the losses of each motif on the branches of the tree."""
