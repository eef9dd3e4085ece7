from django.db import models

from projects.models import Project


class TrainingCutoff(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="training_cutoffs")
    model = models.CharField(max_length=200)
    date = models.DateField()

    def __str__(self) -> str:
        return f"Cut-off {self.pk}"
