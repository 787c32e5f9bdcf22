"""Labels, predictions and scores, in whatever shape a model wrote them."""
