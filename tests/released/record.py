"""Record what the installed GENET stores: `python -m tests.released.record OUT.tar.xz`.

It uses the command and the HTTP routes alone, so it runs on any release. The archive holds:

    data/                   the tables that were trained on
    STORE/models/           versions by the paper's recipe and the default, and archived events
    STORE/answers.json      for each version, the replies to the questions in `traffic`
    redis/dump.rdb          the live state of redis/models; that of sqlite/models lies within it
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

from tests import synthetic
from tests.cli.running import genet
from tests.released import traffic
from tests.service.processes import PATIENT, RedisServer, Service, until

SMALL = "--set=dim=16"
PAPER = "--recipe=paper", "--set=pretraining.epochs=20"
LASTING_SESSIONS = "--session-ttl", str(10**9)


def serve_version(service, version):
    genet("models", "promote", version, "--models", service.models)
    until(lambda: service.post("/recommend")["model_version"] == version)


def _send(service, stage):
    for name in ("items", "users", "events"):
        service.post(f"/{name}", **{name: stage[name]})
    service.http.delete(f"/users/{stage['erase']}").raise_for_status()


def _answers(service):
    return {
        "lists": [service.post(path, **body) for path, body in traffic.LISTS],
        "users": [service.http.get(f"/users/{id_}").json() for id_ in traffic.USERS],
        "items": [service.http.get(f"/items/{id_}").json() for id_ in traffic.ITEMS],
    }


def _record(data, folder, *store):
    models = folder / "models"
    genet("train", data, "--models", models, SMALL, *PAPER)
    with Service(models, *store, *PATIENT, *LASTING_SESSIONS) as service:
        _send(service, traffic.LEARNT)
        genet("train", data, "--models", models, *store, SMALL)
        _send(service, traffic.ARCHIVED)
        genet("archive", "--models", models, *store)
        _send(service, traffic.WAITING)
        answers = {}
        for version in sorted(path.name for path in (models / "versions").iterdir()):
            serve_version(service, version)
            answers[version] = _answers(service)
    (folder / "answers.json").write_text(json.dumps(answers, indent=1))
    genet("evaluate", data, "--models", models, "--out", folder / "report", SMALL)


def _unowned(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(out):
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(out, "w:xz") as archive:
        root = Path(scratch)
        data = synthetic.write(synthetic.shop(users=300, items=360), root / "data")
        _record(data, root / "sqlite")
        with RedisServer(root / "redis") as redis:
            _record(data, root / "redis", "--redis", redis.url)
            redis.client.save()
        for pattern in ("data", "*/models", "*/answers.json", "redis/dump.rdb"):
            for path in sorted(root.glob(pattern)):
                archive.add(path, path.relative_to(root), filter=_unowned)


if __name__ == "__main__":
    main(sys.argv[1])
