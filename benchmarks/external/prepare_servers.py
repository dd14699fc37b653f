"""Trains one BPR model, and saves it for Cornac's server and for libserving.

Runs in the peers' environment: prepare_servers.py FOLDER ITEMS REDIS_PORT. FOLDER holds
histories.npy, item numbers [users, events].
"""

import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import cornac
import numpy as np

DIM = 64


def save_for_cornac(histories, items, folder):
    users = len(histories)
    owners = np.repeat(np.arange(users), histories.shape[1])
    pairs = np.unique(np.column_stack([owners, histories.ravel()]), axis=0)
    dataset = cornac.data.Dataset(
        num_users=users,
        num_items=items,
        uid_map={str(user): user for user in range(users)},
        iid_map={str(item): item for item in range(items)},
        uir_tuple=(pairs[:, 0].copy(), pairs[:, 1].copy(), np.ones(len(pairs))),
    )
    model = cornac.models.BPR(k=DIM, max_iter=30, learning_rate=0.05, seed=0).fit(dataset)
    model.save(str(folder), save_trainset=True)
    return model


def save_for_libserving(bpr, histories, folder, redis_port):
    """Its serialisation imports TensorFlow through `libreco`, only to name types."""
    for name in ("", ".bases", ".data", ".data.data_info", ".tfops", ".utils", ".utils.misc"):
        sys.modules[f"libreco{name}"] = MagicMock()
    sys.modules["libserving.serialization.online"] = MagicMock()
    import libserving
    from libserving.serialization import embed2redis, save_embed, save_faiss_index

    users, items = ({n: n for n in range(count)} for count in (bpr.num_users, bpr.num_items))
    consumed = dict(enumerate(histories.tolist()))
    ids = SimpleNamespace(user2id=users, item2id=items, id2item=items, user_consumed=consumed)
    model = SimpleNamespace(
        model_name="BPR",
        data_info=ids,
        n_users=len(users),
        n_items=len(items),
        user_embeds_np=bpr.u_factors,
        item_embeds_np=bpr.i_factors,
    )
    save_embed(str(folder), model)
    embed2redis(str(folder), "127.0.0.1", redis_port)
    save_faiss_index(libserving.__path__[0], model)  # Its server looks nowhere else.


if __name__ == "__main__":
    folder, items, redis_port = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    histories = np.load(folder / "histories.npy")
    save_for_libserving(save_for_cornac(histories, items, folder), histories, folder, redis_port)
