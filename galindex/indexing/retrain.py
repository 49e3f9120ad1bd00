"""Choosing the galaxies to train on, and keeping a stored classifier in step with their labels."""

from dataclasses import replace

import numpy as np

from galindex.model import svm
from galindex.model.classifier import UNLABELLED
from galindex.model.folds import FIT_ROWS, sample_classes, sample_rows
from galindex.store.view import View
from galindex.store.writer import Writer


def retrain_classifier(writer: Writer) -> None:
    """If labels have changed. No vector moves. The vote stands in while an SVM cannot take the classes."""
    with writer.view() as view:
        fitted, rng = view.stored_model(), np.random.default_rng(view.manifest.recipe["seed"])
        model, classifier = fitted.model, fitted.model.classifier
        if not (isinstance(classifier, svm.Svm) and view.is_outdated(fitted)):
            return
        features, labels = training_sample(view, rng)
    labelled = labels != UNLABELLED
    if 2 <= len(np.unique(labels[labelled])) <= svm.MAX_CLASSES:
        classifier = classifier.retrained(model.scaled(features[labelled]), labels[labelled], rng)
        writer.edit(lambda edit: edit.set_model(replace(fitted, model=replace(model, classifier=classifier))))


def training_sample(view: View, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    labelled = view.labelled()
    rows, others = np.flatnonzero(labelled), np.flatnonzero(view.present() & ~labelled)
    if len(rows) > FIT_ROWS:
        rows = rows[sample_rows(len(rows), 20 * FIT_ROWS, rng)]
        classes = np.unique(view.column("label")[rows], return_inverse=True)[1]
        rows = rows[sample_classes(classes, FIT_ROWS, rng)]
    rows = np.concatenate([rows, others[sample_rows(len(others), FIT_ROWS, rng)]])
    # In order of id, so that the model does not depend on the order in which the galaxies arrived.
    records = sorted((view.record(row)[:2], row) for row in rows.tolist())
    labels = np.array([label or UNLABELLED for (_, label), _ in records])
    return view.descriptors([row for _, row in records]), labels
