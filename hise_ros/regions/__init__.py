"""Candidate regions by PageRank and entropy gain (Bonev and Yuille 2014)."""
