"""The run folder: its files, its log and its records, and the formats of earlier releases."""
