"""The way by which a low object offers a high service, such as `rule.verify()`.

Imports run one way, from the top of the package down. So the object asks the top for the service
by name, and the top loads it when it is first wanted.
"""

import sys
from typing import Any


def service(name: str) -> Any:
    """One of the functions or classes that `egraph_backend/__init__.py` lists."""
    return getattr(sys.modules[__name__.rpartition(".")[0]], name)


def rendered(name: str, subject: object) -> str:
    """The text or HTML that a service makes of an object."""
    return str(service(name)(subject))
