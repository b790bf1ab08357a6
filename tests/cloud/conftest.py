import boto3
import pytest

from painwatch.clock import now_ms
from painwatch.monitor.uploads import UploadedFrame, upload_key, zip_frames
from painwatch_ops.local.stack import local_stack
from support import WALL, encoded


class Bed:
    """One camera with a patient under it. Times are seconds since admission, two minutes ago."""

    def __init__(self, stack, camera="cam-1", ago_s=120, **settings):
        self.stack, self.camera = stack, camera
        self.start_ms = (now_ms() // 1000 - ago_s) * 1000
        self.stay = stack.ward.admit(
            camera, ward="east", bed="Bed of Roe", at_ms=self.start_ms, **settings
        )

    def ms(self, second):
        return self.start_ms + round(second * 1000)

    def send(self, second, data, suffix=".jpg", clock_ahead_s=0):
        key = upload_key(self.camera, self.ms(second), suffix)
        self.stack.bucket.put(key, data, now_ms() + clock_ahead_s * 1000)
        return key

    def send_zip(self, seconds, jpeg, **options):
        frames = [UploadedFrame(self.ms(s), f"{self.ms(s)}.jpg", jpeg) for s in seconds]
        return self.send(seconds[0], zip_frames(frames), ".zip", **options)

    def scores(self, stay=None):
        readings = self.stack.readings.between((stay or self.stay).id, 0, 10**13 - 1)
        return {(r.captured_ms - self.start_ms) / 1000: r.score for r in readings}

    def alerts(self):
        return self.stack.ward.alerts(self.stay.id)


class Calls:
    """Sees, and can fail, every AWS call that clients made from now on."""

    def __init__(self):
        self.made, self._faults = [], []
        boto3.setup_default_session()
        boto3.DEFAULT_SESSION.events.register("provide-client-params", self._see)

    def fail(self, operation, when=lambda params: True, times=1):
        self._faults += [(operation, when)] * times

    def _see(self, params, model, **_):
        self.made.append((model.service_model.service_name, model.name, dict(params)))
        for fault in self._faults:
            if fault[0] == model.name and fault[1](params):
                self._faults.remove(fault)
                raise ConnectionError(f"injected fault in {model.name}")


@pytest.fixture
def empty_stack():
    """With no model. Its `calls` watches the handlers, whose clients are made on first use."""
    with local_stack() as stack:
        stack.s3, stack.sqs = boto3.client("s3"), boto3.client("sqs")
        stack.calls = Calls()
        yield stack


@pytest.fixture
def stack(empty_stack, bundle):
    empty_stack.publish_model(bundle)
    empty_stack.calls.made.clear()
    return empty_stack


@pytest.fixture
def admit(empty_stack):
    return lambda *args, **settings: Bed(empty_stack, *args, **settings)


@pytest.fixture
def bed(stack, admit):
    return admit()


@pytest.fixture(scope="session")
def jpegs(calm, grimace):
    return {"calm": encoded(calm), "pain": encoded(grimace), "wall": encoded(WALL)}
