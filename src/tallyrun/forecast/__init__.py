"""A pipeline's worst-case cost, from its files, and its likely cost, from its earlier runs."""
