"""Printing a figure beside its target."""

import sys

missed = []


def report(name, figure, met=True, target=""):
    verdict = f"  ({'met' if met else 'MISSED'}: {target})" if target else ""
    print(f"{name:<46}{figure}{verdict}", flush=True)
    if not met:
        missed.append(name)


def finish():
    sys.exit(1 if missed else 0)
