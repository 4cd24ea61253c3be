"""One module for each format. They run only in the process that `child` starts."""
