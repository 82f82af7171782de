"""Pure measures: error rates, the vote, the score, signal checks, MCD and bootstrap intervals."""
