"""Every error that the service raises on purpose. `app.api.problems` gives each its status code."""

from mrgl.errors import MrglError


class InvalidRequest(MrglError):
    code = "invalid_request"


class KeyReused(InvalidRequest):
    code = "idempotency_key_reused"


class FitTooLarge(InvalidRequest):
    code = "fit_too_large"


class TaskAborted(InvalidRequest):
    """A pool process ran out of memory or time, or crashed, on this input."""

    code = "too_costly"


class BodyTooLarge(MrglError):
    code = "body_too_large"


class Unauthorized(MrglError):
    code = "unauthorized"


class ForeignCaller(MrglError):
    code = "foreign_caller"


class NotFound(MrglError):
    code = "not_found"


class Conflict(MrglError):
    """The request is sound, but the resource is in the wrong state. The subclasses say how."""


class InUse(Conflict):
    code = "in_use"


class FitUnfinished(Conflict):
    code = "fit_unfinished"


class FitFailed(Conflict):
    code = "fit_failed"


class FitCancelled(Conflict):
    code = "fit_cancelled"


class FitFinished(Conflict):
    code = "fit_finished"


class QueueFull(MrglError):
    code = "queue_full"


class Unavailable(MrglError):
    """The same request may succeed later."""

    code = "unavailable"


class Busy(Unavailable):
    code = "busy"


class StoreUnavailable(Unavailable):
    code = "store_unavailable"


class StoreFull(StoreUnavailable):
    code = "store_full"


class UnreadableRecord(Unavailable):
    """A stored file is damaged, or comes from a newer release."""

    code = "unreadable_record"


class UnsafeStore(MrglError):
    """The store lets two create-only writes of one key both succeed."""

    code = "unsafe_store"
