"""The detectors that facefast is timed beside, each on one thread."""

import cv2
import dlib

# Tuned YuNet is not at hand. It takes this share of dlib's time.
YUNET = 0.69

cv2.setNumThreads(1)
_HOG = dlib.get_frontal_face_detector()
_HAAR = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")


def hog(picture):
    return _HOG(picture, 0)


def haar(picture):
    gray = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else picture
    return _HAAR.detectMultiScale(gray, 1.1, minSize=(24, 24))
