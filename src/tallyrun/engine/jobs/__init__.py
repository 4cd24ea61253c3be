"""The kinds of work that a step can do, and how each is stored so that it is done once."""
