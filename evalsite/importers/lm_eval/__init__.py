"""The importer for lm-evaluation-harness: samples_<task>_<date>.jsonl, with one line per document and filter."""
