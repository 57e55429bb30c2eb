"""What every estimator shares: checked options, training data, prediction and explanation."""
