"""Turn what a user asks for into stored requests, and wait for them."""
