"""From proposals to a short list: disjoint objects in 3D, their supports and identities."""
