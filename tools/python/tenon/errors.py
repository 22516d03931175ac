"""The exceptions, under the names that onnxruntime gives them."""


class Error(Exception):
    """Any refusal of tenon's."""


class Fail(Error):
    """An operator or a pass has broken a rule, or the work could not be finished."""


class InvalidArgument(Error, ValueError):
    """An input, an option or a call is wrong."""


class InvalidGraph(Error):
    """The model is not valid ONNX."""


class NotImplemented(Error, NotImplementedError):
    """The model needs an operator or a type that tenon lacks."""


class NoSuchFile(Error, OSError):
    """A file cannot be read or written."""


class OutOfMemory(Fail, MemoryError):
    """The system's memory is used up, or `memory.limit_bytes` is."""


class Cancelled(Fail):
    """`RunOptions.terminate` was set."""


class EPFail(Error):
    """A provider's device or driver has failed."""


InvalidProtobuf = NoModel = InvalidGraph
EngineError = ModelLoaded = RuntimeException = Fail

# In the order of `tenon::ErrorCode`.
_BY_CODE = (
    InvalidArgument,
    InvalidGraph,
    NotImplemented,
    NoSuchFile,
    OutOfMemory,
    Cancelled,
    EPFail,
    Fail,
)
