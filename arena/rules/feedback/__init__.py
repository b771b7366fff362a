"""Which of a round's losses the master gets to see, one model a file."""
