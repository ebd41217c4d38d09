"""A transformers model inside this process. Importing any module here imports torch."""
