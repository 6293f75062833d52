"""Go-Explore (Ecoffet et al. 2019). Only `method.py` and the phases may load torch."""
