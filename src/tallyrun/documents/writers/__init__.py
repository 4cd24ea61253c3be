"""One module for each format that is laid out for people to read."""
