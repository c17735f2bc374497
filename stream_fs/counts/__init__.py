"""The vocabulary, and each term's counts and moments per class."""
