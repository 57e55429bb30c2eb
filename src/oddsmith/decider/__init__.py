"""From probabilities and costs to certified decisions."""
