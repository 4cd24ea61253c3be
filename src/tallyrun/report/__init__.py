"""Views of the store, for people and for programs."""
