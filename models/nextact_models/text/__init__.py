"""From text to numbers: encoders, features, and the act and sentiment classifiers."""
