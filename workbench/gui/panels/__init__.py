"""A study's pages, their panels, and the painter that puts a view on screen."""
