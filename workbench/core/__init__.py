"""Errors, files, settings and progress; episodes, policies, runners and interventions."""
