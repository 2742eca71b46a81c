"""The HISE proposer (Wang et al. 2019): features, merge tree, ranking and the model file."""
