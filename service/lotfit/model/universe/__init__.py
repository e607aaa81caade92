"""Universe: what is judged, and what can a grammar say of it?"""
