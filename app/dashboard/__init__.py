"""What people look at: the plots, and the static files of the page at `/`."""
