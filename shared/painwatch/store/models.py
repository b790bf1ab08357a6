"""Complete model bundles in the bucket, and the pointer to the one that is served."""

import json
from pathlib import Path

import boto3

_POINTER_KEY = "models/current.json"


class ModelShelf:
    def __init__(self, bucket: str) -> None:
        self._bucket = bucket
        self._s3 = boto3.client("s3")

    def publish(self, model_id: str, folder: Path) -> None:
        """The pointer moves last, so that no reader finds half a bundle."""
        names = sorted(path.name for path in folder.iterdir())
        for name in names:
            body = (folder / name).read_bytes()
            self._s3.put_object(Bucket=self._bucket, Key=f"models/{model_id}/{name}", Body=body)
        pointer = json.dumps({"format": 1, "model": model_id, "files": names})
        self._s3.put_object(Bucket=self._bucket, Key=_POINTER_KEY, Body=pointer.encode())

    def fetch_current(self, folder: Path) -> None:
        pointer = json.loads(self._read(_POINTER_KEY))
        for name in pointer["files"]:
            (folder / Path(name).name).write_bytes(self._read(f"models/{pointer['model']}/{name}"))

    def _read(self, key: str) -> bytes:
        return self._s3.get_object(Bucket=self._bucket, Key=key)["Body"].read()
