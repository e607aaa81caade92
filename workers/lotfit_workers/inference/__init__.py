"""The mode, the samplers, clustered errors and the search. Nothing here knows of storage."""
