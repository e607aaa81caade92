"""Population: how do people differ?"""
