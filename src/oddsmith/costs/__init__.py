"""What each action costs under each class, and the decisions that follow."""
