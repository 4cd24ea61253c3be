"""Reading and writing the files that people work with, once for all pipelines.

`reading` turns a file into text or rows, `media` prepares what an agent is shown, and `formats`
turns a value into a file. PDF, Office files and images need the `documents` extra.
"""
