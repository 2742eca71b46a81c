"""From proposals to a short list: disjoint objects, their 3D boxes and their identities."""
