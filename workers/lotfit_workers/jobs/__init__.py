"""One module for each kind of computation, named after it. Each declares its SPEC and its STAGES.

A stage takes a task and the spec, and returns an Outcome. Every computation begins with a single task of the
stage named "start", and each Outcome says which stage comes next.
"""
