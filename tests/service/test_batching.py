import asyncio

import pytest

from genet_service.errors import Unavailable
from genet_service.runtime import batching


def run(jobs, size, seconds=0.0):
    """Submit the jobs at once to a batcher that doubles numbers. Gives its batches and results."""
    batches = []

    async def double(batch):
        batches.append(batch)
        await asyncio.sleep(seconds)
        return [ValueError(job) if job < 0 else 2 * job for job in batch]

    async def submit_all():
        batcher = batching.Batcher(double, size)
        return await asyncio.gather(*map(batcher.submit, jobs), return_exceptions=True)

    return batches, asyncio.run(submit_all())


def test_waiting_jobs_share_a_batch_and_fail_alone():
    batches, (first, failed, *rest) = run([1, -1, 2, 3, 4], size=3)
    assert batches == [[1, -1, 2], [3, 4]]
    assert (first, type(failed), rest) == (2, ValueError, [4, 6, 8])


def test_a_job_that_waited_too_long_is_shed_without_running(monkeypatch):
    monkeypatch.setattr(batching, "LONGEST_WAIT", 0.3)
    batches, (done, shed) = run([1, 2], size=1, seconds=0.4)
    assert (batches, done) == ([[1]], 2)
    with pytest.raises(Unavailable, match="capacity"):
        raise shed
