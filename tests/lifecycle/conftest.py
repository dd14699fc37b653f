import pytest

from tests.object_store import bucket, s3_server

__all__ = ["bucket", "s3_server"]


@pytest.fixture(params=["disk", "s3"])
def models(request, tmp_path):
    """The location of a models folder that does not exist yet."""
    if request.param == "s3":
        return f"{request.getfixturevalue('bucket')}/models"
    return tmp_path / "models"
