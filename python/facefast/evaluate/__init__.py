"""The benchmarks' protocols: FDDB's ROC curves and PASCAL VOC's average precision."""

from facefast.evaluate.fddb import Roc, fddb_roc, score_fddb
from facefast.evaluate.voc import average_precision, score_voc

__all__ = ["Roc", "average_precision", "fddb_roc", "score_fddb", "score_voc"]
