"""What the commands `detect`, `crop` and `blur` do, as functions of files and folders."""

from facefast.jobs.blur import blur_files
from facefast.jobs.crop import crop_files
from facefast.jobs.detect import detect_files
from facefast.jobs.summary import Summary

__all__ = ["Summary", "blur_files", "crop_files", "detect_files"]
