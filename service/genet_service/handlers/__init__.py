"""What each route does, apart from HTTP."""
