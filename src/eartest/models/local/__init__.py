"""Models whose weights run in this process, through transformers."""
