"""Trains a peer, and writes vectors whose inner products are its scores.

Runs in the peers' environment: fit.py PEER SETTINGS TASK OUT. SETTINGS is JSON, and TASK a JSON
file of `items` (their number), `trained` (each person's items, oldest first), `asked` (likewise,
for each question), `askers` (each question's person, or null) and `labels` (each item's).
OUT gets `questions` [questions, dim], `items` [items, dim] and the `seconds` that fitting took.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from scipy import sparse

DIM = 64
WINDOW = 50


def counts(rows, columns=None):
    """How often each column occurs in each row, damped: 1 for once, then logarithmic."""
    starts = np.cumsum([0, *map(len, rows)])
    flat = np.fromiter((column for row in rows for column in row), np.int32)
    shape = (len(rows), columns) if columns else None
    matrix = sparse.csr_matrix((np.ones(len(flat), np.float32), flat, starts), shape)
    matrix.sum_duplicates()
    matrix.data = 1 + np.log(matrix.data)
    return matrix


def als(task, alpha, regularization):
    from implicit.cpu.als import AlternatingLeastSquares

    model = AlternatingLeastSquares(2 * DIM, regularization, alpha, random_state=0)
    model.fit(counts(task["trained"], task["items"]), show_progress=False)
    asked = counts(task["asked"], task["items"])
    return lambda: (model.recalculate_user(np.arange(asked.shape[0]), asked), model.item_factors)


def lightfm(task, epochs, labels):
    """It cannot fold events in, so it trains on what each person's first question is given."""
    from lightfm import LightFM

    rows = [*task["trained"], []]
    askers = [-1 if person is None else person for person in task["askers"]]
    for person, history in reversed(list(zip(task["askers"], task["asked"], strict=True))):
        if person is not None:
            rows[person] = history
    features = sparse.identity(task["items"], np.float32, "csr")
    if labels and any(task["labels"]):
        features = sparse.hstack([features, 0.5 * counts(task["labels"])], "csr")
    model = LightFM(DIM, loss="warp", item_alpha=1e-6, user_alpha=1e-6, random_state=0)
    model.fit(counts(rows, task["items"]).sign(), item_features=features, epochs=epochs)
    biases, items = model.get_item_representations(features)
    people = np.column_stack([model.user_embeddings, np.ones(len(rows))])
    return lambda: (people[askers], np.column_stack([items, biases]))


def sasrec(task, epochs, dropout):
    import pandas as pd
    from pytorch_lightning import seed_everything
    from rectools.dataset import Dataset
    from rectools.models import SASRecModel

    seed_everything(0)
    events = pd.DataFrame({"item_id": task["trained"]}).explode("item_id").astype(int)
    events = events.reset_index(names="user_id")
    events = events.assign(weight=1.0, datetime=pd.to_datetime(events.index, unit="s"))
    shape = {"n_factors": DIM, "n_heads": 2, "session_max_len": WINDOW}
    model = SASRecModel(**shape, loss="softmax", dropout_rate=dropout, epochs=epochs)
    model.fit(Dataset.construct(events))
    return lambda: sasrec_vectors(model, task)


def sasrec_vectors(model, task):
    """Its own `recommend` takes users of a data set, not histories. Row 0 is its padding."""
    import torch

    network, known = model.torch_model.eval(), model.data_preparator.item_id_map.external_ids
    rows = np.zeros(task["items"], np.int64)
    rows[known[1:].astype(int)] = np.arange(1, len(known))
    sessions = np.zeros((len(task["asked"]), WINDOW), np.int64)
    for session, history in zip(sessions, task["asked"], strict=True):
        recent = rows[history][rows[history] > 0][-WINDOW:]
        session[WINDOW - len(recent) :] = recent
    with torch.no_grad():
        items = network.item_model.get_all_embeddings()
        batches = torch.from_numpy(sessions).split(256)
        states = [network.encode_sessions({"x": batch}, items)[:, -1] for batch in batches]
    return torch.cat(states).numpy(), items.numpy()[rows]


if __name__ == "__main__":
    peer, settings, task_file, out = sys.argv[1:]
    fit = {"als": als, "lightfm": lightfm, "sasrec": sasrec}[peer]
    if fit is sasrec:
        import rectools.models  # noqa: F401  Its slow import is not part of its training time.
    task = json.loads(Path(task_file).read_text())
    started = time.perf_counter()
    vectors = fit(task, **json.loads(settings))
    seconds = time.perf_counter() - started
    questions, items = vectors()
    np.savez(out, questions=questions, items=items, seconds=seconds)
