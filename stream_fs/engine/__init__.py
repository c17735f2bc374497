"""The training loop and the components that it drives."""
