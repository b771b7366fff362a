"""What is found out about the players: by experiments before play, and by checking the draws in play."""
