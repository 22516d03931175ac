"""Import this before onnxruntime, so that it reports nothing, here or in a child process."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
