"""Reading a table of forecasts: the role of each column, the time of each row, and the questions left open."""
