"""The functions of the `feature` and `review` pipelines."""
