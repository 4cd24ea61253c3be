"""Files in, a frozen Pipeline out. Nothing here runs a user's code."""
