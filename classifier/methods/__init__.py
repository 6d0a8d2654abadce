"""The published methods: term scores, weights, neighbours, and estimators built on them."""
