"""Features and objects of photographs."""

from labelkin.io.pictures import UNREADABLE, open_picture
from labelkin.models.media.jobs import Extracted, Job
from labelkin.models.media.models import Models

SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"}
BATCH = 16
LARGEST = 1_400  # no model looks at more pixels a side


def extract(models: Models, jobs: list[Job]) -> list[Extracted]:
    results, pictures = {}, {}
    for place, job in enumerate(jobs):
        try:
            pictures[place] = open_picture(job.path, LARGEST)
        except UNREADABLE as error:
            results[place] = Extracted(fault=getattr(error, "strerror", None) or str(error))
    if batch := list(pictures.values()):
        found = map(Extracted, models.describe(batch), models.detect(batch))
        results |= dict(zip(pictures, found, strict=True))
    return [results[place] for place in range(len(jobs))]
