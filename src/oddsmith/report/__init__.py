"""The HTML report, written for the person who must approve a model."""
