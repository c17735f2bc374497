"""river estimators: facades over the engine."""
