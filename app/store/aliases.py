"""Aliases: stable names for models, and the only stored things that change."""

import re

from app.errors import InUse, InvalidRequest, NotFound
from app.store.blobs import Blobs
from app.store.models import Models
from app.store.records import Alias
from app.store.resources import ID

# Lower case only, because some file systems would take `Prod` and `prod` for one name.
NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")


class Aliases:
    def __init__(self, blobs: Blobs, models: Models) -> None:
        self._blobs = blobs
        self._models = models

    def find(self, name: str) -> Alias | None:
        if NAME.fullmatch(name) and (content := self._blobs.read(f"aliases/{name}")):
            return Alias.decode(content, f"aliases/{name}")
        return None

    def get(self, name: str) -> Alias:
        if alias := self.find(name):
            return alias
        raise NotFound(f"There is no alias {name[:100]!r}. GET /v1/aliases lists those there are.")

    def all(self) -> list[Alias]:
        return [alias for name in self._blobs.names("aliases") if (alias := self.find(name))]

    def resolve(self, reference: str) -> str:
        """The id that a model id or an alias stands for."""
        if self._models.is_id(reference):
            return reference
        if alias := self.find(reference):
            return alias.model_id
        raise self._models.not_found(reference)

    def point(self, name: str, model_id: str) -> Alias:
        """Write, then look for the model. A delete does the reverse, so in a race one sees the other."""
        if not NAME.fullmatch(name) or ID.fullmatch(name) or name == "import":
            raise InvalidRequest(
                "An alias is up to 64 lower-case letters, digits, '.', '_' and '-', starts with a letter "
                "or digit, and is neither an id nor 'import'."
            )
        previous, alias = self.find(name), Alias(name=name, model_id=model_id)
        self._blobs.write(f"aliases/{name}", alias.encode())
        if self._models.exists(model_id):
            return alias
        if previous:
            self._blobs.write(f"aliases/{name}", previous.encode())
        else:
            self._blobs.delete(f"aliases/{name}")
        raise self._models.not_found(model_id)

    def delete(self, name: str) -> None:
        self._blobs.delete(f"aliases/{self.get(name).name}")

    def require_none_for(self, model_id: str) -> None:
        if names := [alias.name for alias in self.all() if alias.model_id == model_id]:
            raise InUse(f"Alias {names[0]!r} points at this model. Move or delete the alias first.")
