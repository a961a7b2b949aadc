from labelkin.findings.gain import WAYS, Comparison, compare

__all__ = ["WAYS", "Comparison", "compare"]
