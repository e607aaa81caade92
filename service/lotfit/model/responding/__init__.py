"""Responding: how does a posterior become answers?"""
