"""The `{{ }}` templates in a pipeline file. Start at template.py."""
