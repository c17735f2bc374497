"""Read-only views of a trained model: term profiles, plots and the HTML report."""
