"""The prior over labels: a Potts field with shells of neighbours, and how its weights are learned."""
