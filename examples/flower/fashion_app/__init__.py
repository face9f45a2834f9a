"""Federated Fashion-MNIST."""
