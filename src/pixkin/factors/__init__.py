"""Factor spaces. The estimators import scikit-learn, which is slow, so nothing is imported here."""
