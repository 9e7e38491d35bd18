"""Learning from labels: the fit, the model, its predictions, and what to label next."""
