"""What a block leaves behind, and the summary of all blocks."""
