"""From images to scenes, and from scenes to variables."""
