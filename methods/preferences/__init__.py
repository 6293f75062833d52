"""Learning from a teacher's comparisons of clips (Christiano et al. 2017)."""
