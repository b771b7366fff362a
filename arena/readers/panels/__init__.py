"""What the columns of a table of forecasts mean: series, dates, levels and experts."""
