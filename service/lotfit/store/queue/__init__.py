"""Requests, the computations behind them, and the tasks that workers claim."""
