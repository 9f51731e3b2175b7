import os
import signal

import loopback
from hypothesis import HealthCheck, settings
from ray_fixtures import cluster, object_store_memory, ray  # noqa: F401

# On import, while pytest has one thread and no workers, so that all of them are inside.
loopback.isolate()

# A process started in the background inherits SIGINT ignored, and the tests of Ctrl-C would hang.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Ray reads these on import. Without the first, any late call, even a finalizer's, starts an
# instance with Ray's defaults, which contacts cloud metadata services.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
# Otherwise Ray finds its address by routing towards a public one.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=2000)
settings.load_profile("quick")
