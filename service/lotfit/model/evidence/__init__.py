"""Evidence: how well does an extension explain what was shown?"""
