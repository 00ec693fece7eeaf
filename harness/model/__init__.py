"""Cases and results as frozen values, and the JSON record of a run."""
