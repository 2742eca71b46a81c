"""Results in the forms that people use: messages, COCO JSON, pictures and bags."""
