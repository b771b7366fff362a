"""From a spreadsheet, as people really keep one, to columns of numbers and dates."""
