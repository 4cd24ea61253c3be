"""An example of a tallyrun plug-in: one function and one runtime."""
