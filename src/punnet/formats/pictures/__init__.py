"""Labels that lie in pictures and their folders: masks, and crops of single fruit."""
