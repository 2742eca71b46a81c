"""What both methods share: frames, geometry, edges, superpixels and region graphs."""
