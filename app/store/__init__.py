"""The store, which is the truth about datasets, models and aliases. docs/architecture.md gives its layout."""

from pathlib import Path

from app.settings import Settings
from app.store.aliases import Aliases
from app.store.blobs import Blobs
from app.store.datasets import Datasets
from app.store.folder import FolderBlobs
from app.store.models import Models
from app.store.scratch import Scratch


class Store:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        url = settings.store_url or str(settings.data_dir / "store")
        self.blobs: Blobs
        if url.startswith("s3://"):
            from app.store.s3 import S3Blobs  # boto3 would add 0.2 s and 20 MB to every other process.

            self.scratch = Scratch(settings.data_dir / "scratch")
            self.blobs = S3Blobs(url, self.scratch)
        else:
            root = Path(url.removeprefix("file://")).expanduser().absolute()
            self.scratch = Scratch(root / "scratch")
            self.blobs = FolderBlobs(root, self.scratch)
        self.datasets = Datasets(self.blobs)
        self.models = Models(self.blobs)
        self.aliases = Aliases(self.blobs, self.models)

    def sweep(self) -> None:
        """Remove the partial files of processes that died."""
        self.scratch.sweep()
        for resources in (self.datasets, self.models):
            resources.sweep(self._settings.lease_seconds, self._settings.sweep_seconds)
