"""Run the private store: a single user's own PostgreSQL, Redis and worker.

These three and the supervisor process that keeps them running are called the *stack*. The folder that holds
their files is its *home*.
"""
