"""What every layer shares: records, errors, limits, prompts and saved files."""
