"""What a pipeline can come to, from its files, and is likely to, from its earlier runs."""
