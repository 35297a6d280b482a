"""The gapped k-mer support vector machine of LS-GKM (Lee 2016), without a kernel matrix."""
