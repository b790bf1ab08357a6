import os
from pathlib import Path

# Before anything imports boto3: no test may reach AWS, whatever the machine's settings.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="local",
    AWS_SECRET_ACCESS_KEY="local",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    OPENBLAS_NUM_THREADS="1",
    OPENCV_FOR_THREADS_NUM="1",
)

import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402

from painwatch import Scorer, downloads  # noqa: E402
from painwatch.model.bundle import STARTER, Bundle  # noqa: E402
from painwatch_ops.cli import main  # noqa: E402
from support import clip_frame  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Downloads are shared with the user's cache. Features and mirrors start empty."""
    cache = tmp_path_factory.mktemp("cache")
    for asset in downloads.ASSETS:
        if asset is not downloads.RESNET:
            (cache / asset.name).symlink_to(downloads.fetch(asset).resolve())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PAINWATCH_CACHE", str(cache))
        yield cache


@pytest.fixture(scope="session")
def data():
    """The research datasets and format samples, which cannot be shipped."""
    folder = Path(os.environ.get("PAINWATCH_TEST_DATA", Path(__file__).parents[2] / "shared/data"))
    if not (folder / "stirling/labels.csv").exists():
        reason = "needs the research datasets; set PAINWATCH_TEST_DATA (docs/development.md)"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return folder


@pytest.fixture(scope="session")
def bundle(private_cache):
    return Bundle.load(STARTER).completed()


@pytest.fixture(scope="session")
def scorer(bundle):
    return Scorer(bundle)


@pytest.fixture(scope="session")
def calm():
    return clip_frame(downloads.CALM_CLIP, 0)


@pytest.fixture(scope="session")
def grimace():
    return clip_frame(downloads.DISTRESS_CLIP, 2.5)


@pytest.fixture
def cli(capsys):
    """Runs the command in this process: (exit status, stdout, stderr)."""

    def run(*args):
        capsys.readouterr()
        status = main([str(arg) for arg in args])
        return status, *capsys.readouterr()

    return run
